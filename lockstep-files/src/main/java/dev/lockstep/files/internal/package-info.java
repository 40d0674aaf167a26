/** Reads tables from files. The only importer of DuckDB; it serves {@code jobs}. Not API. */
@NullMarked
package dev.lockstep.files.internal;

import org.jspecify.annotations.NullMarked;
