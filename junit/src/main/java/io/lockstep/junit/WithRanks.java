package io.lockstep.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.parallel.ResourceLock;

/**
 * Lets a test method, or all methods of a test class, take a {@code SparkSession} or {@link Ranks}
 * as a parameter. Each starts when it is first asked for, and lasts as long as the annotated method
 * or class. The session is local, has the SQL functions, and uses the {@code embedded} backend.
 *
 * <p>A test fails if it leaves a buffer, vector or matrix unclosed. What is made in {@code
 * BeforeAll} must be closed by the end of {@code AfterAll}.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ExtendWith(RanksExtension.class)
@ResourceLock("io.lockstep.junit")
public @interface WithRanks {
  /** The number of ranks, from 1 to 256. */
  int value();

  /** How long one collective may take. */
  int timeoutSeconds() default 30;

  /** More settings for the SparkSession, each as {@code key=value}. They override the kit's own. */
  String[] conf() default {};
}
