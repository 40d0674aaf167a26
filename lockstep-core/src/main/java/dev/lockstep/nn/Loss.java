package dev.lockstep.nn;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Autocast;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A loss as named terms, each a sum and the weight to divide it by. The division waits until the
 * weights of all workers and micro-batches are known, so uneven slices give the same update as one
 * whole batch. Immutable.
 */
public final class Loss {
  private static final String UNNAMED = "loss";
  private static final Loss NONE = new Loss(List.of());

  /**
   * One term.
   *
   * @param sum a scalar
   * @param weight usually the number of things that were summed
   */
  public record Term(String name, Tensor sum, double weight) {
    public Term {
      if (sum.numel() != 1) {
        throw new IllegalArgumentException(
            "the sum of the loss \"" + name + "\" must be one number, not " + sum);
      }
      if (!(weight >= 0 && Double.isFinite(weight))) {
        throw new IllegalArgumentException(
            "the weight of the loss \"" + name + "\" must be 0 or more, not " + weight);
      }
    }
  }

  private final List<Term> terms;

  private Loss(List<Term> terms) {
    this.terms = terms;
  }

  /** For a penalty that does not depend on the rows, give every worker's a weight of 1. */
  public static Loss of(Tensor sum, double weight) {
    return new Loss(List.of(new Term(UNNAMED, sum, weight)));
  }

  /** The mean of all elements of {@code values}, over the whole global batch. */
  public static Loss mean(Tensor values) {
    return of(Autocast.widened(values).sum(), (double) values.numel());
  }

  /** What a worker with no rows contributes. */
  public static Loss none() {
    return NONE;
  }

  /** Names the term; a loss of several gets the name as a prefix. */
  public Loss named(String name) {
    return map(
        term ->
            new Term(
                terms.size() == 1 ? name : name + "." + term.name(), term.sum(), term.weight()));
  }

  public Loss times(double factor) {
    return map(term -> new Term(term.name(), term.sum().mul(factor), term.weight()));
  }

  /** The sum of two losses, whose terms must have different names. */
  public Loss plus(Loss other) {
    if (terms.isEmpty()) {
      return other;
    }
    List<Term> both = Stream.concat(terms.stream(), other.terms.stream()).toList();
    if (both.stream().map(Term::name).distinct().count() < both.size()) {
      throw new IllegalArgumentException(
          "the terms of a loss need different names, not "
              + both.stream().map(Term::name).toList()
              + "; call named() on each");
    }
    return new Loss(both);
  }

  public List<Term> terms() {
    return terms;
  }

  /** The loss of this worker's rows alone. A term of no weight counts as 0. */
  public Tensor value() {
    return terms.stream()
        .filter(term -> term.weight() > 0)
        .map(term -> term.sum().div(term.weight()))
        .reduce(Tensor::add)
        .orElseGet(() -> Tensor.scalar(0));
  }

  /** As if each of its rows had been given so many times. */
  Loss counted(double times) {
    return map(
        term ->
            new Term(term.name(), term.sum().to(DType.FLOAT64).mul(times), term.weight() * times));
  }

  /** The loss of a batch, from those of its parts. */
  static Loss merge(List<Loss> parts) {
    Map<String, Term> byName = new LinkedHashMap<>();
    BinaryOperator<Term> add =
        (a, b) -> new Term(a.name(), a.sum().add(b.sum()), a.weight() + b.weight());
    parts.forEach(part -> part.terms.forEach(term -> byName.merge(term.name(), term, add)));
    return new Loss(List.copyOf(byName.values()));
  }

  private Loss map(UnaryOperator<Term> change) {
    return new Loss(terms.stream().map(change).toList());
  }
}
