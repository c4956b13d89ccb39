#pragma once

#include <optional>

#include "model/events.hpp"

namespace limber::fleet {

struct Worker {
  enum class Phase {
    kBooting,
    kReady,
    /// Closed to new work, and asked to say when it has none.
    kDraining,
    /// Released or lost. It counts against `max` until a listing shows that its machine is gone.
    kEnded,
  };

  /// How it stands in the ledger.
  enum class Meter {
    /// Its launch may yet be refused.
    kUnconfirmed,
    kRunning,
    kStopped,
  };

  WorkerRecord record;
  PoolIndex pool = 0;
  /// Its place in Pool::types, or 0.
  std::size_t type = 0;
  Phase phase = Phase::kBooting;
  std::optional<LinkId> link;

  /// It is given up if it has not been heard by then.
  Time deadline = kNever;
  /// It is given up then, whatever it says.
  Time ultimatum = kNever;
  /// No later than either. Heartbeats only move the deadline away, so they need not touch it.
  Time check_at = kNever;
  /// A complete listing that is asked for from then on must show it. kNever while the launch call is out.
  Time listable_from = kNever;
  Time terminate_again_at;
  /// When it stops its tasks, for its walltime or because its machine is taken back.
  Time expires_at = kNever;

  Meter meter = Meter::kUnconfirmed;
  /// The latest that the budget takes it to finish booting.
  Time up_by;
  /// Nobody renewed its lease, so it has ended itself by then and costs no more.
  Time lapses_at = kNever;
  /// It ended without being told so: unless it is terminated, it may cost money until then.
  Time lingers_until = Time::min();

  /// The latest listing that showed it, while it was booting, had it waiting in the provider's queue.
  bool is_queued = false;
  /// An earlier coordinator knew it, and it has not called this one yet.
  bool is_inherited = false;
  /// Not if it was up from the start, or had nobody to call.
  bool shows_boot_time = true;
  /// A launch that only tests whether refusals go on is announced once it is accepted.
  bool is_announced = true;

  bool is_active() const { return phase <= Phase::kReady; }
  /// Its bill was closed on the assumption that its termination works.
  bool may_linger() const {
    return meter == Meter::kStopped && record.ended && lingers_until > *record.ended;
  }
  bool is_paid() const { return record.type.hourly_price > Money{}; }
};

}  // namespace limber::fleet
