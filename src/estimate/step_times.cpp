#include "estimate/step_times.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/log_normal.hpp"

namespace limber::estimate {
namespace {

// How far each source is trusted, before this run has shown anything.
constexpr Belief kFromEstimate{.doubt = 0.2, .spread = 0.2};
constexpr Belief kFromOtherItems{.doubt = 0.15, .spread = 0.25};
constexpr double kDoubtOfSameItems = 0.04;
/// How much one item's time differs from its usual time, run by run.
constexpr double kJitter = 0.08;
/// Fewer items do not show how much of their differences is chance.
constexpr std::size_t kFewItems = 8;

constexpr double kLeastSlope = 0.25;
constexpr double kLeastWeight = 0.001;
constexpr double kRecentTasks = 32;
/// A task that was cut off is expected to need this much more than it had.
constexpr double kBeyondCutOff = 1.5;

double floored(Duration length) {
  return std::max(seconds(length), kShortestSeconds);
}

Belief at_level(Belief belief, double level) {
  belief.level = level;
  return belief;
}

double variance_of(double sum, double sum_of_squares, double count) {
  return std::max(0.0, sum_of_squares / count - sum * sum / (count * count));
}

}  // namespace

StepTimes::StepTimes(std::optional<Duration> estimate, StepExperience earlier)
    : earlier_(std::move(earlier)) {
  Evidence before;
  for (const Timing& timing : earlier_.timings) {
    before.add(1, floored(timing.length), std::pow(floored(timing.length), 2), 1);
  }
  if (before.tasks > 0) {
    earlier_mean_ = before.length / before.tasks;
    prior_ = infer(at_level(kFromOtherItems, earlier_mean_), before, {});
    prior_->doubt = std::max(prior_->doubt, kFromOtherItems.doubt);
  } else if (estimate) {
    prior_ = at_level(kFromEstimate, floored(*estimate));
  }
  level_ = prior_ ? std::optional(prior_->level) : std::nullopt;
}

void StepTimes::on_listed(const Listing& listing) {
  items_ = listing.items;
  if (match_items(*items_)) {
    offset_ = 0;
    slope_ = 1;
    // What looked like differences between the items was in part chance, which will not repeat.
    const double chance = std::pow(kJitter / std::max(weight_spread(), kJitter), 2);
    slope_ = features_.size() < kFewItems ? 1 : std::max(1 - chance, kLeastSlope);
    offset_ = 1 - slope_;
    prior_ = Belief{earlier_mean_, kDoubtOfSameItems, kJitter * std::sqrt(1 + slope_)};
  } else {
    features_.assign(listing.input_sizes.begin(), listing.input_sizes.end());
    features_are_sizes_ = true;
  }
  // What was done before a restart is known only by its mean.
  if (listing.mean_wall && !has_weights()) {
    const double tasks = std::max(1.0, static_cast<double>(listing.done.size()));
    const double spread = prior_ ? prior_->spread : kUsualSpread;
    const double mean = floored(*listing.mean_wall);
    const Belief resumed{mean, std::max(spread / std::sqrt(tasks), kDoubtOfSameItems), spread};
    prior_ = resumed;
    level_ = mean;
  }
}

void StepTimes::on_done(Position position, Duration length) {
  const double took = floored(length);
  done_.add(1, took, took * took, features_.empty() ? 1 : features_[position]);
  recent_ += (took / weight(position, true) - recent_) / std::min(done_.tasks, kRecentTasks);
  cut_off_.erase(position);
  keep_sample(position, length);
  if (done_.tasks >= renew_at_) {
    renew_at_ = done_.tasks * (1 + 1 / kRecentTasks);
    fit_sizes();
    level_ = belief({}, 1).value().level;
  }
}

void StepTimes::on_cut_off(Position position, Duration length) {
  Duration& longest = cut_off_[position];
  longest = std::max(longest, length);
}

std::optional<Duration> StepTimes::typical() const {
  return level_ ? std::optional(duration_of(*level_)) : std::nullopt;
}

std::optional<Duration> StepTimes::expected(Position position) const {
  const double outlasted = known_to_outlast(position);
  if (!level_ && outlasted == 0) {
    return std::nullopt;
  }
  const double usual = level_.value_or(0) * weight(position, true);
  return duration_of(outlasted > usual ? outlasted * kBeyondCutOff : usual);
}

std::optional<std::int64_t> StepTimes::earlier_tasks() const {
  return earlier_.tasks > 0 ? std::optional(earlier_.tasks) : std::nullopt;
}

StepExperience StepTimes::experience() const {
  StepExperience seen{.tasks = items_ ? static_cast<std::int64_t>(items_->size()) : 0};
  for (const auto& [position, length] : sample_) {
    seen.timings.push_back({fingerprint(items_->at(position)), length});
  }
  return seen;
}

std::optional<Belief> StepTimes::belief(std::vector<Age> running, double drift) const {
  std::optional<Belief> prior = prior_;
  if (earlier_mean_ > 0) {
    prior->level *= drift;
    prior->doubt = std::hypot(prior->doubt, std::log(drift) / 2);
  }
  const bool is_steady = done_.tasks >= std::max(4.0 * static_cast<double>(running.size()), 2 * kRecentTasks);
  Evidence done = done_.reweighted(offset_, slope_);
  done.weight = std::max(done.weight, done.tasks * kLeastWeight);
  std::optional<Belief> belief = infer(prior, done, std::move(running));
  // Items are often listed from small to large, and then the latest say more of the rest than the mean does.
  if (is_steady) {
    const double change = std::abs(std::log(recent_ / belief->level));
    if (change > 3 * belief->spread / std::sqrt(kRecentTasks)) {
      belief->level = recent_;
      belief->doubt = std::hypot(belief->doubt, std::min(change / 2, kUsualSpread));
    }
  }
  return belief;
}

double StepTimes::weight(Position position, bool is_ready) const {
  if (!has_weights() || (features_are_sizes_ && !is_ready)) {
    return 1;
  }
  // A line through the sizes can pass below zero.
  constexpr double kLeastBySize = 0.1;
  return std::max(offset_ + slope_ * features_[position], features_are_sizes_ ? kLeastBySize : kLeastWeight);
}

double StepTimes::weight_spread() const {
  Evidence all = done_;
  if (!features_are_sizes_) {
    all = {};
    for (const float feature : features_) {
      all.add(1, 0, 0, feature);
    }
  }
  all = all.reweighted(offset_, slope_);
  return all.tasks > 0
             ? std::sqrt(std::log(std::max(1.0, all.tasks * all.weight_squared / std::pow(all.weight, 2))))
             : 0;
}

double StepTimes::input_size(Position position) const {
  return features_are_sizes_ && !features_.empty() ? features_[position] : 0;
}

double StepTimes::known_to_outlast(Position position) const {
  const auto found = cut_off_.find(position);
  return found == cut_off_.end() ? 0 : seconds(found->second);
}

Evidence StepTimes::against_earlier_run() const {
  if (earlier_mean_ == 0) {
    return {};
  }
  return features_are_sizes_ ? done_.reweighted(earlier_mean_, 0) : done_.reweighted(0, earlier_mean_);
}

bool StepTimes::match_items(const Items& items) {
  const std::size_t count = items.size();
  if (earlier_.timings.empty() || count > StepExperience::kMostTimings) {
    return false;
  }
  std::ranges::stable_sort(earlier_.timings, {}, &Timing::item);
  features_.assign(count, 1);
  std::size_t matched = 0;
  for (Position position = 0; position < count; ++position) {
    const std::uint64_t item = fingerprint(items.at(position));
    const auto found = std::ranges::lower_bound(earlier_.timings, item, {}, &Timing::item);
    if (found != earlier_.timings.end() && found->item == item) {
      features_[position] =
          static_cast<float>(std::max(floored(found->length) / earlier_mean_, kLeastWeight));
      ++matched;
    }
  }
  return 5 * matched >= 4 * count;
}

// Least squares, used only where it explains far more than chance would.
void StepTimes::fit_sizes() {
  constexpr double kLeastTStatistic = 4;
  constexpr double kLeastExplained = 0.4;
  const double count = done_.tasks;
  if (!features_are_sizes_ || features_.empty() || count < 4) {
    return;
  }
  const double mean_length = done_.length / count;
  const double mean_size = done_.weight / count;
  const double of_sizes = variance_of(done_.weight, done_.weight_squared, count);
  const double of_lengths = variance_of(done_.length, done_.length_squared, count);
  const double together = done_.length_by_weight / count - mean_length * mean_size;
  // Sizes that hardly differ cannot be extrapolated from.
  const bool varies = of_sizes > std::pow(mean_size / 20, 2) && of_lengths > 0 && together > 0;
  const double explained = varies ? together * together / (of_sizes * of_lengths) : 0;
  const bool matters = explained > kLeastExplained &&
                       explained * (count - 2) > kLeastTStatistic * kLeastTStatistic * (1 - explained);
  slope_ = matters ? together / of_sizes / mean_length : 0;
  offset_ = 1 - slope_ * mean_size;
}

void StepTimes::keep_sample(Position position, Duration length) {
  if (sample_.size() == StepExperience::kMostTimings) {
    for (std::size_t index = 0; index < sample_.size() / 2; ++index) {
      sample_[index] = sample_[2 * index];
    }
    sample_.resize(sample_.size() / 2);
    stride_ *= 2;
  }
  if ((tasks_done() - 1) % stride_ == 0) {
    sample_.emplace_back(position, length);
  }
}

}  // namespace limber::estimate
