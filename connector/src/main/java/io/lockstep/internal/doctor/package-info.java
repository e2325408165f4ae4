/**
 * Examines every executor's set-up, tries each backend, and says what is wrong and how to mend it.
 */
@NullMarked
package io.lockstep.internal.doctor;

import org.jspecify.annotations.NullMarked;
