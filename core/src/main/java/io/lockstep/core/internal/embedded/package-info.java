/**
 * The backend in plain Java: one copy between threads, and a socket between JVMs. It only exchanges
 * bytes; every collective is composed above it.
 */
@NullMarked
package io.lockstep.core.internal.embedded;

import org.jspecify.annotations.NullMarked;
