#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "model/messages.hpp"
#include "model/site.hpp"

namespace limber::pilot {

// Events.

/// The time in Effects::wake_at has come. Also the first event of all.
struct Tick {};
/// The connection that Dial asked for is up, and both ends are authenticated.
struct Connected {};
/// The connection broke, or could not be made.
struct Disconnected {
  std::string why;
};
/// The one answer to each Spawn, also when the process could not start.
struct ProcessEnded {
  AttemptId attempt{};
  Outcome outcome;
};
/// What each running task holds just now.
struct MemorySampled {
  std::vector<std::pair<AttemptId, Bytes>> in_use;
};
/// SIGTERM, SIGINT or SIGHUP.
struct ToldToEnd {};
/// The machine will be taken back.
struct Reclaimed {
  Duration in{};
};

using Event =
    std::variant<Tick, Connected, Disconnected, Order, ProcessEnded, MemorySampled, ToldToEnd, Reclaimed>;

// Effects. A Report is to be sent, after all earlier ones and after its output; a Heartbeat may overtake.

/// Try each of the coordinator's addresses once. Answered by Connected or Disconnected.
struct Dial {};
/// Drop the connection, or the attempt at one, with all that is not yet sent. Not answered.
struct HangUp {};
struct Spawn {
  order::Assign task;
  std::shared_ptr<const StepDefinition> step;
};
/// For the task's whole process group.
struct Signal {
  enum class Kind { kTerminate, kKill };

  AttemptId attempt{};
  Kind kind = Kind::kTerminate;
};
/// The attempt's output is no longer needed.
struct Forget {
  AttemptId attempt{};
};
/// Nothing runs any more.
struct Exit {
  /// False when the lease ran out.
  bool orderly = true;
  std::string why;
};

using Effect = std::variant<Report, Dial, HangUp, Spawn, Signal, Forget, Exit>;

struct Effects {
  std::vector<Effect> actions;
  /// Replaces the earlier wish. An early Tick does no harm.
  Time wake_at = kNever;
};

struct Settings {
  /// Who the worker is. `held` and `life_left` stay empty.
  report::Hello identity;
  /// Until the coordinator names one.
  Duration lease = kDefaultLease;
  /// Waited before the first dial, so that a local pool can rehearse a boot.
  Duration boot_delay{};
  /// From the first dial. The worker is gone by then.
  std::optional<Duration> walltime;
  Duration longest_heartbeat_interval = 5s;
  /// How long a result may wait to travel with others.
  Duration gather_time = 8ms;
};

/// A worker's decisions: its lease, reconnecting, what starts next, what is given back and what is stopped.
/// Decides; never acts.
class Pilot {
 public:
  Pilot(Settings settings, Time now);

  Effects handle(Time now, const Event& event);

 private:
  enum class Link { kDown, kDialling, kGreeting, kUp };

  /// An attempt that has started and is not yet acknowledged.
  struct Held {
    Attempt attempt;
    std::optional<Outcome> outcome;
  };

  struct Lane {
    Attempt running;
    Time started;
    Time timeout_at = kNever;
    Time kill_at = kNever;
    /// Why the pilot is stopping the running task.
    std::optional<Ending> stopping;
    Bytes memory_in_use = 0;
    std::deque<order::Assign> queued;
  };

  /// How the worker leaves ahead of its machine's end.
  struct Expiry {
    Time signal_at = kNever;
    Time kill_at = kNever;
    Time gone_at = kNever;
    const char* why = "";
  };

  void on(const Tick& tick);
  void on(const Connected& connected);
  void on(const Disconnected& disconnected);
  void on(const Order& order);
  void on(const ProcessEnded& ended);
  void on(const MemorySampled& sample);
  void on(const ToldToEnd& told);
  void on(const Reclaimed& reclaimed);

  void obey(const order::Welcome& welcome);
  void obey(const order::Define& define);
  void obey(const order::Assign& assign);
  void obey(const order::Recall& recall);
  void obey(const order::Stop& stop);
  void obey(const order::Acknowledge& acknowledge);
  void obey(const order::Drain& drain);
  void obey(const order::Dismiss& dismiss);
  void obey(const order::Heartbeat& heartbeat);

  void start(const order::Assign& assign, Lane& lane);
  void stop(Lane& lane, Ending why);
  void give_back(Lane& lane);
  void expect_end(Time from, Duration span, const char* why);
  void leave(const char* why, Time linger_until);
  void begin_exit(Exit exit);
  void drop_link();
  void tend_expiry();
  void tend_link();
  void tend_lanes();
  void answer_drain_and_exit();
  void send(Report report);
  void send_gathered();
  void wake_by(Time when);
  Lane* lane_running(AttemptId attempt);
  Duration heartbeat_interval() const;
  Duration life_left() const;

  Settings settings_;
  Time now_;
  Time up_since_;
  Effects effects_;

  Link link_ = Link::kDown;
  std::string link_problem_;
  Time dial_at_;
  Duration dial_pause_{};
  /// When the coordinator last spoke, which is when the lease began.
  Time heard_at_;
  /// The same, or when this connection was dialled.
  Time link_alive_at_;
  Time heartbeat_at_ = kNever;

  std::map<StepKey, std::shared_ptr<const StepDefinition>> steps_;
  std::map<AttemptId, Lane> lanes_;
  std::deque<Held> held_;

  /// Results of lanes that have plenty queued wait a moment, to leave in one write.
  std::vector<report::Finished> gathered_;
  Time send_gathered_at_ = kNever;

  Expiry expiry_;
  /// The coordinator has not been told of `expiry_`.
  bool owes_expiring_ = false;
  bool owes_drained_ = false;
  std::optional<Exit> exit_;
  /// An exit waits until then for the coordinator to take the last results.
  Time linger_until_;
  bool exited_ = false;
};

}  // namespace limber::pilot
