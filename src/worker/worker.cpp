#include "worker/worker.hpp"

#include <csignal>
#include <map>
#include <memory>
#include <optional>

#include "wire/codec.hpp"
#include "wire/link.hpp"
#include "worker/outbox.hpp"
#include "worker/runner.hpp"

namespace limber::worker {
namespace {

/// The pilot's interpreter. No effect is answered from within `handle`.
class Worker {
 public:
  explicit Worker(const Settings& settings)
      : settings_(settings),
        pilot_(settings.pilot, loop_.now()),
        runner_(
            loop_, {.memory = settings.pilot.identity.size.memory, .spill_folder = settings.spill_folder},
            {.on_ended = [this](auto ended, auto output) { on_ended(std::move(ended), std::move(output)); },
             .on_memory = [this](pilot::MemorySampled sample) { handle(std::move(sample)); }}),
        timer_(loop_, [this] { handle(pilot::Tick{}); }),
        signals_(loop_, {SIGTERM, SIGINT, SIGHUP}, [this](int /*signal*/) { handle(pilot::ToldToEnd{}); }) {}

  pilot::Exit run() {
    loop_.post([this] { handle(pilot::Tick{}); });
    loop_.run();
    return exit_;
  }

 private:
  void handle(const pilot::Event& event) {
    pilot::Effects effects = pilot_.handle(loop_.now(), event);
    for (pilot::Effect& effect : effects.actions) {
      std::visit([this](auto& action) { perform(action); }, effect);
    }
    timer_.fire_by(effects.wake_at);
  }

  void perform(Report& report) {
    const auto* finished = std::get_if<report::Finished>(&report);
    const auto kept = finished != nullptr ? outputs_.find(finished->attempt.id) : outputs_.end();
    if (outbox_) {
      outbox_->send(std::move(report), kept != outputs_.end() ? kept->second : nullptr);
    }
  }

  void perform(const pilot::Dial& /*dial*/) {
    const auto ticket = wire::read_ticket(settings_.ticket);
    if (!ticket) {
      loop_.post([this, why = to_text(ticket.error())] { disconnect(why); });
      return;
    }
    dialler_ = wire::Dialler::start(loop_, *ticket, wire::Role::kWorker,
                                    [this](auto link) { on_dialled(std::move(link)); });
  }

  void perform(const pilot::HangUp& /*hang_up*/) { hang_up(); }
  void perform(pilot::Spawn& spawn) { runner_.spawn(std::move(spawn)); }
  void perform(const pilot::Signal& signal) { runner_.signal(signal); }
  void perform(const pilot::Forget& forget) { outputs_.erase(forget.attempt); }

  void perform(const pilot::Exit& exit) {
    exit_ = exit;
    loop_.stop();
  }

  void on_dialled(Result<std::unique_ptr<wire::Link>> link) {
    if (!link) {
      disconnect(to_text(link.error()));
      return;
    }
    link_ = std::move(*link);
    outbox_.emplace(*link_);
    link_->start({.on_frame = [this](std::string_view frame) { on_frame(frame); },
                  .on_closed = [this](const std::string& why) { disconnect(why); },
                  .on_sent = [this] { outbox_->resume(); }});
    handle(pilot::Connected{});
  }

  void on_frame(std::string_view frame) {
    auto order = wire::decode_order(frame);
    if (!order) {
      disconnect(to_text(order.error()));
      return;
    }
    if (const auto* welcome = std::get_if<order::Welcome>(&*order);
        welcome != nullptr && settings_.on_joined) {
      settings_.on_joined(welcome->worker);
    }
    handle(std::move(*order));
  }

  void on_ended(pilot::ProcessEnded ended, std::shared_ptr<const TaskOutput> output) {
    if (output) {
      outputs_.emplace(ended.attempt, std::move(output));
    }
    handle(std::move(ended));
  }

  void disconnect(std::string why) {
    hang_up();
    handle(pilot::Disconnected{std::move(why)});
  }

  void hang_up() {
    outbox_.reset();
    link_.reset();
    dialler_.reset();
  }

  const Settings& settings_;
  wire::EventLoop loop_;
  pilot::Pilot pilot_;
  Runner runner_;
  wire::Timer timer_;
  wire::SignalWatch signals_;
  std::unique_ptr<wire::Dialler> dialler_;
  std::unique_ptr<wire::Link> link_;
  std::optional<Outbox> outbox_;
  /// Until the pilot forgets them, since a result is sent again on each new connection.
  std::map<AttemptId, std::shared_ptr<const TaskOutput>> outputs_;
  pilot::Exit exit_;
};

}  // namespace

pilot::Exit run(const Settings& settings) {
  return Worker(settings).run();
}

}  // namespace limber::worker
