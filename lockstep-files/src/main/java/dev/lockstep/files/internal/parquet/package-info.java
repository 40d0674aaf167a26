/**
 * Decodes Parquet files into chunks of columns. Apache's structures read the footer and the pages'
 * headers, and libraries decompress. It imports nothing from the other formats.
 */
@NullMarked
package dev.lockstep.files.internal.parquet;

import org.jspecify.annotations.NullMarked;
