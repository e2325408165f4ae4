package io.lockstep.core.internal.natives;

import java.util.List;

/**
 * A native library to look for.
 *
 * @param name what errors call it
 * @param fileNames the files that would do, the best first
 * @param cure the sentence that tells a user how to install it
 */
public record Wanted(String name, List<String> fileNames, String cure) {}
