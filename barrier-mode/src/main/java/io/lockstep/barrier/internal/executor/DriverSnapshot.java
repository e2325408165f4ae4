package io.lockstep.barrier.internal.executor;

import io.lockstep.barrier.internal.settings.Settings;
import java.io.Serializable;

/**
 * What every task tells its executor before it does anything else.
 *
 * @param context names the SparkContext: in local mode one JVM may see several in turn
 */
public record DriverSnapshot(String context, Settings settings, Owners owners)
    implements Serializable {}
