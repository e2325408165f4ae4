package io.lockstep;

/** Which rank holds which elements of a {@link DistributedVector}. */
public enum VectorLayout {
  /** One run of consecutive elements for each rank, in rank order, as even as they can be. */
  BLOCK,
  /** Each source partition stays with the executor that read it. Only loading gives this. */
  AS_LOADED,
  /** Element i is on rank i modulo the number of ranks. */
  CYCLIC,
  /** Every rank holds every element. */
  REPLICATED
}
