package rankloop.server.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import rankloop.scorer.Sha256;
import rankloop.server.guesthistory.GuestHistory;
import rankloop.server.listings.SearchSettings;
import rankloop.server.search.Query.Purpose;
import rankloop.server.search.Treatment.Arm;
import rankloop.server.search.Treatment.Order;

/** Makes a page from a search's candidates: it picks the treatment, ranks, and cuts. No I/O. */
public final class PageBuilder {
  /** How many of the candidates beyond its page an exploring search logs. */
  static final int MAX_UNSHOWN = 256;

  private final ServingState serving;
  private final SearchSettings settings;
  private final Ranker base;
  private final Ranker live;
  private final Ranker challenger;
  private final Query query;
  private final GuestHistory history;
  private final Random random;
  private final Gaps gaps = new Gaps();
  // The number of results on the earlier pages, on those and this one, and on the later ones.
  private final int start;
  private final int end;
  private final int beyond;

  private PageBuilder(ServingState serving, Ranker base, Query query, GuestHistory history) {
    this.serving = serving;
    settings = serving.settings();
    this.base = base;
    live = serving.live() != null ? serving.live() : base;
    challenger = serving.challenger() == serving.engine() ? base : serving.challenger();
    this.query = query;
    this.history = history;
    // Random's sequence is fixed by its specification, so every host draws the same.
    random = new Random(Sha256.number("search:" + query.key()));
    start = resultsOn(query.page() - 1);
    end = resultsOn(query.page());
    beyond = query.candidates().size() - end;
  }

  /**
   * Builds the page.
   *
   * @param base ranks while no model is live; it may be null if one is, and is not previewed
   */
  public static Page build(ServingState serving, Ranker base, Query query, GuestHistory history) {
    var builder = new PageBuilder(serving, base, query, history);
    return builder.page(switch (query.purpose()) {
      case GUEST -> builder.forGuest();
      case FALLBACK -> builder.forFallback();
      case PREVIEW_LIVE, PREVIEW_BASE -> new Treatment(
          query.purpose() == Purpose.PREVIEW_LIVE ? builder.live : base,
          Order.RANKED, null, null, null);
    });
  }

  private Treatment forGuest() {
    Experiment holdback = base == null ? null : serving.holdback();
    String holdbackId = holdback == null ? null : holdback.id();
    if (holdback != null && holdback.includes(query.unit())) {
      return new Treatment(base, Order.RANKED, null, Arm.HOLDBACK, holdbackId);
    }
    return outsideHoldback(drawOrder(), holdbackId);
  }

  private Order drawOrder() {
    if (random.nextDouble() < settings.randomisedShare()) {
      return Order.RANDOMISED;
    }
    boolean explores = random.nextDouble() < settings.exploreShare() && beyond > 0;
    return explores ? Order.EXPLORED : Order.RANKED;
  }

  private Treatment outsideHoldback(Order order, String holdback) {
    Experiment experiment = challenger == null || challenger == live ? null : serving.experiment();
    boolean inShare = experiment != null && experiment.includes(query.unit());
    if (experiment != null && !experiment.interleaved()) {
      return inShare ? new Treatment(challenger, order, experiment.id(), Arm.CHALLENGER, holdback)
          : new Treatment(live, order, experiment.id(), Arm.LIVE, holdback);
    }
    return inShare && order == Order.RANKED
        ? new Treatment(live, Order.INTERLEAVED, experiment.id(), null, holdback)
        : new Treatment(live, order, null, null, holdback);
  }

  /** The guest stays in their arm, so an arm that is too slow pays for it. No team gets credit. */
  private Treatment forFallback() {
    Treatment meant = forGuest();
    return new Treatment(base, Order.FALLBACK,
        meant.order() == Order.INTERLEAVED ? null : meant.experiment(), meant.arm(),
        meant.holdback());
  }

  private Page page(Treatment treatment) {
    Ranking ranking = treatment.ranker().rank(query, history, serving.rates(), gaps);
    List<Result> top = ranking.top(end);
    if (treatment.order() == Order.INTERLEAVED) {
      Ranking other = challenger.rank(query, history, serving.rates(), gaps);
      top = Interleaving.merge(top, other.top(end), random::nextBoolean);
    }
    List<Result> results = new ArrayList<>(top.subList(start, end));
    List<Result> unshown = List.of();
    if (treatment.order() == Order.RANDOMISED) {
      Collections.shuffle(results, random);
    } else if (treatment.order() == Order.EXPLORED) {
      unshown = explore(ranking, top, results);
    }
    return new Page(query, serving.versions().snapshot(), treatment, start + 1, results, unshown,
        gaps);
  }

  /** Puts a candidate from beyond the page on it, and returns a sample of those now left out. */
  private List<Result> explore(Ranking ranking, List<Result> top, List<Result> results) {
    var taken = new BitSet();
    top.forEach(result -> taken.set(result.candidate()));
    int[] left = IntStream.range(0, end + beyond).filter(each -> !taken.get(each)).toArray();
    int drawn = random.nextInt(beyond);
    double propensity = (1 - settings.randomisedShare()) * settings.exploreShare() / beyond;
    results.add(random.nextInt(results.size()), ranking.result(left[drawn]).explored(propensity));
    left[drawn] = results.remove(results.size() - 1).candidate();
    return Arrays.stream(sample(left)).sorted().mapToObj(ranking::result).toList();
  }

  /** The first steps of a Fisher-Yates shuffle. */
  private int[] sample(int[] all) {
    int[] sample = new int[Math.min(all.length, MAX_UNSHOWN)];
    for (int at = 0; at < sample.length; at++) {
      int drawn = at + random.nextInt(all.length - at);
      sample[at] = all[drawn];
      all[drawn] = all[at];
    }
    return sample;
  }

  private int resultsOn(int pages) {
    return (int) Math.min(query.candidates().size(), (long) pages * query.pageSize());
  }
}
