package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Tokenizer;
import dev.lockstep.model.internal.cells.Values;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;

/**
 * A text, as the ids of a pretrained encoder's tokens, padded with -1. An empty or missing text has
 * none. Immutable.
 */
public final class TokenColumn implements EmbeddedColumn {
  /** The key that tells its JSON from that of n-grams. */
  static final String ENCODER = "encoder";

  private static final int USUAL_TOKENS = 64;

  /** How a text's vector comes from those of its tokens. */
  public enum Pooling {
    MEAN,
    CLS
  }

  /**
   * The pretrained model.
   *
   * @param title its folder's name
   * @param hasPooler whether it has BERT's last dense layer, which is kept though no vector passes
   *     it
   */
  public record Encoder(String title, EncoderFiles files, boolean hasPooler, Pooling pooling) {}

  private final String name;
  private final Encoder encoder;
  private final BertConfig config;
  private final int maxLength;

  /** Made when first wanted, since many processes only pass a column on. */
  private @Nullable Tokenizer tokenizer;

  public TokenColumn(String name, Encoder encoder, int maxLength) {
    this.name = name;
    this.encoder = encoder;
    this.maxLength = maxLength;
    config =
        BertConfig.read(
            Setting.root(
                Json.parse(encoder.files().text(EncoderFiles.CONFIG)),
                path -> EncoderFiles.CONFIG));
    Require.that(
        maxLength <= config.longest(),
        "max_length is "
            + maxLength
            + ", but "
            + encoder.title()
            + " has positions for only "
            + config.longest()
            + " tokens");
  }

  static TokenColumn fromJson(String name, Setting json) {
    Encoder encoder =
        new Encoder(
            json.get(ENCODER).text(),
            EncoderFiles.fromJson(json.get("files")),
            json.get("pooler").flag(false),
            json.get("pooling").choice(Pooling.class, Pooling.MEAN));
    return new TokenColumn(name, encoder, json.get("max_length").count(1));
  }

  public Encoder encoder() {
    return encoder;
  }

  public BertConfig config() {
    return config;
  }

  public synchronized Tokenizer tokenizer() {
    if (tokenizer == null) {
      tokenizer = new Tokenizer(encoder.files().text(EncoderFiles.TOKENIZER), maxLength);
    }
    return tokenizer;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Role role() {
    return Role.TEXT;
  }

  @Override
  public int width() {
    return maxLength;
  }

  @Override
  public int embedding() {
    return config.width();
  }

  @Override
  public double operations() {
    double weights =
        config.layers()
            * (double) config.width()
            * (4.0 * config.width() + 2.0 * config.intermediate());
    return 2 * weights * Math.min(maxLength, USUAL_TOKENS);
  }

  /** Wider models take lower rates. */
  @Override
  public OptionalDouble fineTuningRate() {
    return OptionalDouble.of(config.width() <= 512 ? 1e-4 : config.width() <= 768 ? 4e-5 : 1.5e-5);
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    Tokenizer own = tokenizer();
    out.encodeCells(
        values,
        (cell, ids) -> {
          String text = cell == null ? "" : Cells.text(cell);
          int end = ids.position() + maxLength * Integer.BYTES;
          if (!text.isBlank()) {
            put(own.encode(text), ids, out);
          }
          while (ids.position() < end) {
            ids.putInt(-1);
          }
        });
  }

  private void put(Tokenizer.Tokens tokens, ByteBuffer ids, ColumnOutput issues) {
    for (int id : tokens.ids) {
      if (id >= config.vocabulary()) {
        throw new BadCell(
            name,
            "has the token "
                + id
                + " of tokenizer.json, but config.json has only "
                + config.vocabulary()
                + ". Take both from the same model.");
      }
      ids.putInt(id);
    }
    if (tokens.cut) {
      issues.note(CellIssue.TOO_LONG);
    }
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(null);
  }

  @Override
  public String summary() {
    return "text, read by "
        + Spelling.printable(encoder.title())
        + " up to "
        + Spelling.count(maxLength, "token");
  }

  @Override
  public ObjectNode toJson() {
    ObjectNode json =
        ColumnType.TEXT.json(name).put(ENCODER, encoder.title()).put("max_length", maxLength);
    json.put("pooling", Setting.spell(encoder.pooling())).put("pooler", encoder.hasPooler());
    encoder.files().packed().forEach(json.putObject("files")::put);
    return json;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TokenColumn that
        && name.equals(that.name)
        && encoder.equals(that.encoder)
        && maxLength == that.maxLength;
  }

  @Override
  public int hashCode() {
    return Objects.hash(name, encoder, maxLength);
  }
}
