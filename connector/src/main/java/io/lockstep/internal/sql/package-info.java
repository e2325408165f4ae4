/**
 * The SQL functions, and the plan that runs them as a collective: tasks fold rows into groups, the
 * ranks merge them, and the result stays on the executors.
 */
@NullMarked
package io.lockstep.internal.sql;

import org.jspecify.annotations.NullMarked;
