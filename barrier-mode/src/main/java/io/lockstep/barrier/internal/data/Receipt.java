package io.lockstep.barrier.internal.data;

import java.io.Serializable;

/** Says which rank, by its token, holds a partition, and which task attempt left it there. */
public record Receipt<S extends Serializable>(long token, long attempt, S summary)
    implements Serializable {}
