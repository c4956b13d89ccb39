// The part of Engine that talks with workers.

#include "engine/engine.hpp"
#include "model/overloaded.hpp"

namespace limber::engine {

void Engine::on(const event::Heard& heard) {
  if (const auto worker = fleet_.worker_on(heard.link)) {
    fleet_.on_heard(*worker, now_);
    hear(*worker, heard.link, heard.report);
  } else if (const auto* hello = std::get_if<report::Hello>(&heard.report)) {
    deferred_[heard.link] = *hello;
    greet_deferred();
  }
  if (!std::holds_alternative<report::Heartbeat>(heard.report)) {
    note(std::holds_alternative<report::Finished>(heard.report) ? Pacer::News::kRoutine
                                                                : Pacer::News::kPressing);
  }
}

void Engine::on(const event::LinkClosed& closed) {
  deferred_.erase(closed.link);
  if (const auto worker = fleet_.worker_on(closed.link)) {
    scheduler_.detach(*worker);
    fleet_.on_link_closed(closed.link, now_);
    note(Pacer::News::kPressing);
  }
}

void Engine::greet_deferred() {
  const bool must_wait = is_listing();
  for (auto entry = deferred_.begin(); entry != deferred_.end();) {
    if (must_wait && !entry->second.held.empty()) {
      ++entry;
      continue;
    }
    greet(entry->first, entry->second);
    entry = deferred_.erase(entry);
  }
}

void Engine::greet(LinkId link, const report::Hello& hello) {
  const auto id = fleet_.on_hello(link, hello, job_with_work(), now_, effects_);
  if (!id) {
    return;
  }
  const fleet::Worker& worker = fleet_.worker(*id);
  defined_.erase(*id);
  for (const AttemptId unwanted :
       scheduler_.attach(*id, worker.pool, worker.record.type, hello.held, now_, effects_)) {
    send(*id, order::Stop{unwanted});
  }
  if (worker.expires_at != kNever) {
    scheduler_.set_end(*id, worker.expires_at);
  }
  scheduler_.set_open(*id, worker.phase == fleet::Worker::Phase::kReady);
  stop_tasks(scheduler_.assignments_on(*id));
}

void Engine::hear(WorkerId worker, LinkId link, const Report& report) {
  const auto finished = [&](const report::Finished& result) {
    scheduler_.finished(worker, result, now_, effects_);
    unacknowledged_[link].push_back(result.attempt.id);
  };
  const auto gave_back = [&](const report::GaveBack& back) {
    scheduler_.gave_back(worker, back.attempts, now_, effects_);
  };
  const auto leaving = [&](const report::Leaving& /*leaving*/) {
    scheduler_.set_open(worker, false);
    fleet_.on_leaving(worker, now_);
  };
  const auto expiring = [&](const report::Expiring& notice) {
    fleet_.on_expiring(worker, now_ + notice.life_left);
    scheduler_.set_end(worker, fleet_.worker(worker).expires_at);
  };
  const auto drained = [&](const report::Drained& /*drained*/) { fleet_.on_drained(worker, now_, effects_); };
  const auto heartbeat = [&](const report::Heartbeat& /*heartbeat*/) { send(worker, order::Heartbeat{}); };
  const auto second_hello = [](const report::Hello& /*hello*/) {};
  std::visit(Overloaded{finished, gave_back, leaving, drained, heartbeat, expiring, second_hello}, report);
}

void Engine::dispatch() {
  if (dispatch_from_) {
    return;
  }
  for (const scheduling::Assignment& assignment : scheduler_.place(now_, effects_)) {
    awaits_first_tasks_ = false;
    if (defined_[assignment.worker].insert(assignment.attempt.task.step).second) {
      const auto& step = scheduler_.workflow(assignment.task.job).step(assignment.task.step);
      send(assignment.worker, order::Define{step.definition});
    }
    send(assignment.worker, order::Assign{.attempt = assignment.attempt,
                                          .position = assignment.task.position,
                                          .item = item(assignment.task)});
  }
}

void Engine::send(WorkerId worker, Order order) {
  if (const auto link = fleet_.worker(worker).link) {
    effects_.at_once.emplace_back(effect::Send{*link, std::move(order)});
  }
}

}  // namespace limber::engine
