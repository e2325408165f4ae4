/**
 * The jobs of {@code bin/lockstep} and {@code spark-submit lockstep.jar}: their flags, their Spark
 * session and their output.
 */
@NullMarked
package io.lockstep.internal.tools.cli;

import org.jspecify.annotations.NullMarked;
