#include "estimate/step_times.hpp"

namespace limber::estimate {
StepTimes::StepTimes(std::optional<Duration> estimate, StepExperience) : estimate_(estimate) {}
void StepTimes::on_listed(const Listing&) {}
void StepTimes::on_done(Position, Duration length) { ++done_; sum_ += length; }
void StepTimes::on_cut_off(Position, Duration) {}
std::optional<Duration> StepTimes::typical() const { return done_ > 0 ? sum_ / done_ : estimate_; }
std::optional<Duration> StepTimes::expected(Position) const { return typical(); }
std::optional<std::int64_t> StepTimes::earlier_tasks() const { return std::nullopt; }
StepExperience StepTimes::experience() const { return {}; }
}
