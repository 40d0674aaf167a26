package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;

import dev.lockstep.files.internal.parquet.PageReader.Page;
import java.nio.ByteBuffer;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageType;
import org.jspecify.annotations.Nullable;

/** The three parts of a data page of either version, each read from its start to its end. */
final class DataPage {
  final int entries;
  final HybridDecoder repetitions;
  final HybridDecoder definitions;

  private final Field leaf;
  private final Encoding encoding;
  private final ByteBuffer data;

  /** These two are made when first needed: a page of nulls may have nothing after its levels. */
  private @Nullable HybridDecoder indices;

  private @Nullable ValueDecoder values;

  DataPage(Page page, Field leaf) {
    this.leaf = leaf;
    data = page.data();
    if (page.header().type == PageType.DATA_PAGE) {
      DataPageHeader header = page.header().data_page_header;
      entries = header.num_values;
      encoding = header.encoding;
      repetitions = levels(header.repetition_level_encoding, leaf.repetition());
      definitions = levels(header.definition_level_encoding, leaf.definition());
    } else {
      DataPageHeaderV2 header = page.header().data_page_header_v2;
      entries = header.num_values;
      encoding = header.encoding;
      repetitions = levels(page.levels(), header.repetition_levels_byte_length, leaf.repetition());
      definitions = levels(page.levels(), header.definition_levels_byte_length, leaf.definition());
    }
    check(entries >= 0, "a page has a negative count");
  }

  boolean holdsIndices() {
    return encoding == Encoding.RLE_DICTIONARY || encoding == Encoding.PLAIN_DICTIONARY;
  }

  HybridDecoder indices() {
    if (indices == null) {
      int width = data.get();
      indices = new HybridDecoder(data, data.remaining(), width);
    }
    return indices;
  }

  ValueDecoder values() {
    if (values == null) {
      values = ValueDecoder.of(encoding, leaf.element(), data);
    }
    return values;
  }

  private HybridDecoder levels(Encoding written, int most) {
    if (most > 0 && written != Encoding.RLE) {
      throw new Unreadable("the encoding " + written + " is not read for levels");
    }
    return levels(data, most == 0 ? 0 : data.getInt(), most);
  }

  private static HybridDecoder levels(ByteBuffer from, int length, int most) {
    return new HybridDecoder(from, length, Integer.SIZE - Integer.numberOfLeadingZeros(most));
  }
}
