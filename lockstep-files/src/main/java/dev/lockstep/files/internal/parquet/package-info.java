/**
 * Decodes Parquet files into chunks of columns, and writes them through DuckDB. Apache's structures
 * read the footer and the pages' headers, and libraries decompress. It imports no other format.
 */
@NullMarked
package dev.lockstep.files.internal.parquet;

import org.jspecify.annotations.NullMarked;
