package io.lockstep.junit;

import java.util.Optional;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;

/** Ties a {@link FixtureScope} to the nearest method or class that has {@link WithRanks}. */
final class RanksExtension
    implements ParameterResolver, BeforeEachCallback, AfterEachCallback, AfterAllCallback {
  private static final Namespace SCOPES = Namespace.create(RanksExtension.class);

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    // By name, since tests on threads need no Spark.
    return type == Ranks.class || type.getName().equals("org.apache.spark.sql.SparkSession");
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    return scope(context).parameter(parameter.getParameter().getType());
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    scope(context).beginTest();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    if (annotation(context).isPresent()) {
      scope(context).end();
    } else {
      scope(context).endTest();
    }
  }

  @Override
  public void afterAll(ExtensionContext context) {
    if (annotation(context).isPresent()) {
      scope(context).end();
    }
  }

  private static FixtureScope scope(ExtensionContext context) {
    return annotation(context)
        .map(
            wanted ->
                context
                    .getStore(SCOPES)
                    .getOrComputeIfAbsent(
                        context.getUniqueId(), id -> new FixtureScope(wanted), FixtureScope.class))
        .orElseGet(() -> scope(context.getParent().orElseThrow()));
  }

  private static Optional<WithRanks> annotation(ExtensionContext context) {
    return AnnotationSupport.findAnnotation(context.getElement(), WithRanks.class);
  }
}
