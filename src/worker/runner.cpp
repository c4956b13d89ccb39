#include "worker/runner.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "worker/command.hpp"
#include "worker/environment.hpp"
#include "worker/memory.hpp"
#include "worker/process.hpp"
#include "worker/task_files.hpp"

namespace limber::worker {
namespace {

/// How long the rest of a group may go on writing, as in `> >(gzip)`, after its first process has ended.
constexpr Duration kOutputGrace = 2s;
/// Watching a task's pipes costs a dozen system calls. One that ends sooner than this is read only then.
constexpr Duration kWatchAge = 10ms;
constexpr Duration kFirstSampleAge = 100ms;
constexpr Duration kSampleInterval = 200ms;
constexpr Bytes kPipeSize = 64 * kKiB;

Duration to_duration(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_usec);
}

}  // namespace

struct Runner::PreparedStep {
  PreparedStep(std::shared_ptr<const StepDefinition> step, std::size_t fields)
      : definition(std::move(step)),
        shape{.fields = fields, .columns = definition->columns},
        command(definition->recipe, shape),
        files(definition->recipe, shape),
        environment(*definition, shape) {}

  std::shared_ptr<const StepDefinition> definition;
  ItemShape shape;
  Command command;
  TaskFiles files;
  Environment environment;
  /// Its latest task printed enough to fill a pipe, so the next is watched from the start.
  bool fills_pipes = false;
};

struct Runner::Stream {
  Capture* capture = nullptr;
  /// The pipe, until `watch` takes it over.
  Descriptor unwatched;
  std::optional<wire::ReadWatch> watch;

  bool is_open() const { return unwatched || watch; }
};

struct Runner::Task {
  order::Assign assign;
  std::shared_ptr<PreparedStep> step;
  std::shared_ptr<TaskOutput> output;
  std::array<Stream, 2> streams;
  /// Its id is 0 if it could not start.
  Process process;
  Time started;
  /// Set once the first process is gone.
  Time finish_by = kNever;
  Outcome outcome;

  TaskValues values() const { return {step->shape, assign.item, assign.position}; }
  bool is_running() const { return finish_by == kNever; }

  void signal_group(int signal) const {
    if (process.id > 0) {
      kill(-process.id, signal);
    }
  }

  Result<> check_complete() const {
    for (const Stream& stream : streams) {
      if (const auto loss = stream.capture->loss()) {
        return fail("its output was not kept: " + *loss);
      }
    }
    return step->files.check_outputs(values());
  }
};

Runner::Runner(wire::EventLoop& loop, const Settings& settings, Handlers handlers)
    : loop_(loop),
      memory_(settings.memory),
      handlers_(std::move(handlers)),
      spill_(std::make_shared<Spill>(settings.spill_folder)),
      null_input_(open("/dev/null", O_RDONLY | O_CLOEXEC)),
      read_buffer_(kPipeSize),
      child_watch_(loop, {SIGCHLD}, [this](int /*signal*/) { reap(); }),
      watch_timer_(loop, [this] { watch_older_tasks(); }),
      finish_timer_(loop, [this] { finish_overdue(); }),
      sample_timer_(loop, [this] { sample_memory(); }) {}

Runner::~Runner() {
  for (const auto& [id, task] : tasks_) {
    task->signal_group(SIGKILL);
  }
}

void Runner::spawn(pilot::Spawn spawn) {
  Task& task = *(tasks_[spawn.task.attempt.id] = std::make_unique<Task>());
  task.step = prepared(spawn);
  task.assign = std::move(spawn.task);
  task.output = std::make_shared<TaskOutput>(spill_, spawn.step->recipe.max_output);
  task.streams[0].capture = &task.output->out;
  task.streams[1].capture = &task.output->err;
  task.started = loop_.now();
  if (const auto started = start(task); !started) {
    task.outcome = {.ending = Ending::kCouldNotStart, .detail = to_text(started.error())};
    task.finish_by = task.started;
    finish_timer_.fire_by(task.finish_by);
    return;
  }
  if (task.step->fills_pipes) {
    watch(task);
  } else {
    watch_timer_.fire_by(task.started + kWatchAge);
  }
  sample_timer_.fire_by(std::max(next_sample_at_, task.started + kFirstSampleAge));
}

void Runner::signal(const pilot::Signal& signal) {
  if (const auto found = tasks_.find(signal.attempt); found != tasks_.end()) {
    found->second->signal_group(signal.kind == pilot::Signal::Kind::kKill ? SIGKILL : SIGTERM);
  }
}

std::shared_ptr<Runner::PreparedStep> Runner::prepared(const pilot::Spawn& spawn) {
  std::shared_ptr<PreparedStep>& step = steps_[spawn.step->key];
  if (!step || step->definition != spawn.step || step->shape.fields != spawn.task.item.size()) {
    step = std::make_shared<PreparedStep>(spawn.step, spawn.task.item.size());
  }
  return step;
}

Result<> Runner::start(Task& task) {
  const TaskValues values = task.values();
  auto words = task.step->command.words(values);
  LIMBER_TRY(words);
  auto place = task.step->files.prepare(values);
  LIMBER_TRY(place);
  LIMBER_TRY(capture_unless_redirected(place->out, task.streams[0]));
  LIMBER_TRY(capture_unless_redirected(place->err, task.streams[1]));
  char* const* environment = task.step->environment.of(task.assign.attempt, values, place->directory);
  if (!spawner_) {
    spawner_.emplace();
  }
  auto process = start_process({.words = std::move(*words),
                                .environment = environment,
                                .directory = std::move(place->directory),
                                .in = null_input_.get(),
                                .out = place->out.get(),
                                .err = place->err.get()},
                               *spawner_);
  LIMBER_TRY(process);
  task.process = std::move(*process);
  return {};
}

Result<> Runner::capture_unless_redirected(Descriptor& target, Stream& stream) {
  if (!target) {
    auto pipe = open_pipe();
    LIMBER_TRY(pipe);
    fcntl(pipe->read_end.get(), F_SETFL, O_NONBLOCK);
    stream.unwatched = std::move(pipe->read_end);
    target = std::move(pipe->write_end);
  }
  return {};
}

void Runner::watch(Task& task) {
  for (Stream& stream : task.streams) {
    if (stream.unwatched) {
      stream.watch.emplace(loop_, stream.unwatched.release(), [this, &task, &stream] {
        read_from(stream);
        finish_if_done(task);
      });
    }
  }
}

void Runner::watch_older_tasks() {
  const Time now = loop_.now();
  for (const auto& [id, task] : tasks_) {
    if (task->started + kWatchAge <= now) {
      watch(*task);
    } else {
      watch_timer_.fire_by(task->started + kWatchAge);
    }
  }
}

/// Reads once, so that a task that prints without end cannot hold the loop. False if there was nothing.
bool Runner::read_from(Stream& stream) {
  if (!stream.is_open()) {
    return false;
  }
  const int pipe = stream.watch ? stream.watch->descriptor() : stream.unwatched.get();
  const ssize_t count = read(pipe, read_buffer_.data(), read_buffer_.size());
  if (count > 0) {
    stream.capture->append({read_buffer_.data(), static_cast<std::size_t>(count)});
  } else if (count == 0 || errno != EAGAIN) {
    stream.watch.reset();
    stream.unwatched = {};
  }
  return count > 0;
}

void Runner::reap() {
  // Handlers come last: were they to start tasks that end at once, this loop would never return.
  std::vector<Task*> ended;
  int status = 0;
  rusage usage{};
  for (pid_t id = 0; (id = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
    const auto found = std::ranges::find_if(tasks_, [&](const auto& entry) {
      return entry.second->process.id == id && entry.second->is_running();
    });
    if (found == tasks_.end()) {
      continue;
    }
    Task& task = *ended.emplace_back(found->second.get());
    const Time now = loop_.now();
    task.finish_by = now + kOutputGrace;
    task.outcome.ending = WIFEXITED(status) ? Ending::kExited : Ending::kSignalled;
    task.outcome.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    task.outcome.usage = {.wall = now - task.started,
                          .cpu = to_duration(usage.ru_utime) + to_duration(usage.ru_stime),
                          .peak_memory = std::max(task.outcome.usage.peak_memory, usage.ru_maxrss * kKiB)};
  }
  for (Task* task : ended) {
    for (Stream& stream : task->streams) {
      // The second read finds the end.
      if (read_from(stream)) {
        read_from(stream);
      }
    }
    watch(*task);
    finish_if_done(*task);
  }
}

void Runner::finish_if_done(Task& task) {
  if (task.is_running()) {
    return;
  }
  if (std::ranges::any_of(task.streams, &Stream::is_open)) {
    finish_timer_.fire_by(task.finish_by);
  } else {
    finish(task);
  }
}

void Runner::finish(Task& task) {
  task.signal_group(SIGKILL);
  for (Stream& stream : task.streams) {
    read_from(stream);
    stream.capture->finish();
  }
  pilot::ProcessEnded ended{.attempt = task.assign.attempt.id, .outcome = std::move(task.outcome)};
  ended.outcome.output = task.output->sizes();
  task.step->fills_pipes = ended.outcome.output.cut || ended.outcome.output.size() >= kPipeSize / 2;
  if (const auto complete = ended.outcome.ok() ? task.check_complete() : Result<>(); !complete) {
    ended.outcome.ending = Ending::kIncomplete;
    ended.outcome.detail = to_text(complete.error());
  }
  auto output = ended.outcome.output.size() > 0 ? std::move(task.output) : nullptr;
  tasks_.erase(ended.attempt);
  handlers_.on_ended(std::move(ended), std::move(output));
}

void Runner::finish_overdue() {
  const Time now = loop_.now();
  std::vector<Task*> overdue;
  for (const auto& [id, task] : tasks_) {
    if (task->finish_by <= now) {
      overdue.push_back(task.get());
    } else {
      finish_timer_.fire_by(task->finish_by);
    }
  }
  for (Task* task : overdue) {
    finish(*task);
  }
}

void Runner::sample_memory() {
  Time due = kNever;
  std::vector<pid_t> groups;
  for (const auto& [id, task] : tasks_) {
    if (task->is_running()) {
      due = std::min(due, task->started + kFirstSampleAge);
      groups.push_back(task->process.id);
    }
  }
  if (due > loop_.now()) {
    sample_timer_.fire_by(due);
    return;
  }
  const std::map<pid_t, Bytes> in_use = memory_of_groups(groups, memory_);
  pilot::MemorySampled sample;
  for (const auto& [id, task] : tasks_) {
    if (task->is_running()) {
      const Bytes size = in_use.at(task->process.id);
      task->outcome.usage.peak_memory = std::max(task->outcome.usage.peak_memory, size);
      sample.in_use.emplace_back(id, size);
    }
  }
  next_sample_at_ = loop_.now() + kSampleInterval;
  sample_timer_.fire_by(next_sample_at_);
  handlers_.on_memory(std::move(sample));
}

}  // namespace limber::worker
