#pragma once

#include <string>

#include "model/units.hpp"

namespace limber::fleet {

/// A limit that a provider has shown by refusing: the site's ceiling, or a type's capacity. While it lasts,
/// one launch passes for each place that has come free, and one now and then to see whether it is over.
class Shortage {
 public:
  int allowance(Time now) const;
  /// kNever if it is not waiting for time to pass.
  Time opens_at(Time now) const;
  /// The provider's words; empty if there is no shortage.
  const std::string& why() const { return why_; }
  bool lasts() const { return lasts_; }

  void on_launch(Time now);
  void on_accepted();
  void on_refused(Time now, const std::string& why);
  void on_place_freed();

 private:
  bool lasts_ = false;
  std::string why_;
  int places_ = 0;
  Time probe_at_;
  Duration pause_{};
  bool is_probing_ = false;
};

}  // namespace limber::fleet
