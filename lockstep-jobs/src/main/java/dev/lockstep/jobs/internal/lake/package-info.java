/**
 * Works out which files make up a table, from its folders and logs. It opens no data file, and
 * imports nothing else of the jobs. Not API.
 */
@NullMarked
package dev.lockstep.jobs.internal.lake;

import org.jspecify.annotations.NullMarked;
