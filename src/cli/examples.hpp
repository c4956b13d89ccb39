#pragma once

// The end of each command's --help.
namespace limber::cli {

inline constexpr const char* kExamples = R"(Examples:
  limber run -- gzip -9 {} ::: *.fastq      one task for each file, on all cores
  limber run job.yaml --site site.yaml      a workflow, on the pools of a site
  limber run job.yaml --deadline 2h --budget 40
  limber plan job.yaml                      what it would take, before anything is spent
  limber status                             how the last job is doing
  limber logs --failed                      what its failed tasks printed
  limber resume                             go on after Ctrl-C or a crash

`limber COMMAND --help` gives a command's options.
Exit status: 0 all done; 1 tasks failed, or the job was cancelled or stopped by its budget; 2 bad usage or
input; 130 interrupted. A missed deadline is reported, and is no failure.)";

inline constexpr const char* kRunExamples = R"(Examples:
  limber run job.yaml
  limber run -- gzip -9 {} ::: *.fastq
  limber run -- ./simulate --rate {1} --seed {2} ::: 0.1 0.2 ::: 1 2 3
  limber run -k -- 'wc -l < {} > {.}.count' ::: *.txt
  limber run -j 8 --array 1-1000 --retries 2 -- ./sample {}
  find . -name '*.png' -print0 | limber run --each-line - -0 -- optipng
  limber run --commands commands.txt --detach

The words after -- are run directly, but a single word is a shell command. With no placeholder, the item is
appended. Placeholders: {} the item, {.} without its extension, {/} its last part, {//} its folder, {/.} its last
part without extension, {#} its number, and {1}, {2} with several sources.
Ctrl-C once starts nothing new and lets running tasks end; twice stops them now.)";

inline constexpr const char* kResumeExamples = R"(Examples:
  limber resume                   go on with the last job
  limber resume 7 --failed        also run its failed and skipped tasks again
  limber resume --from dock       run that step again, and all that depends on it
  limber resume --budget 60       raise the budget, which counts all of the job's runs

The job, site and item files are read again. Options given here replace those of the first run.
The deadline stays the point in time that it was; a new one such as 2h counts from now.)";

inline constexpr const char* kStatusExamples = R"(Examples:
  limber status
  limber status 7 --failed          list the failed tasks
  limber status --task 'dock[12]'   one task's result, time and memory)";

inline constexpr const char* kLogsExamples = R"(Examples:
  limber logs > all.txt           every task's output, in item order
  limber logs 7 --failed
  limber logs --task 'dock[12]')";

inline constexpr const char* kSetExamples = R"(Examples:
  limber set --deadline 30m       end within 30 minutes from now
  limber set 7 --budget 60        60 in all, with what is already spent
  limber set --max cloud=0        start nothing more there; running tasks may end

A change lasts, also over `limber resume`.)";

inline constexpr const char* kWhyExamples = R"(Examples:
  limber why                      each change of size, with its reason
  limber why 7 --task 'dock[12]'  what that task is waiting for)";

inline constexpr const char* kPlanExamples = R"(Examples:
  limber plan job.yaml
  limber plan job.yaml --deadline 2h --budget 40 --site site.yaml

Durations come from each step's `estimate` and from earlier runs. Nothing is started.)";

inline constexpr const char* kSimulateExamples = R"(Examples:
  limber simulate job.yaml --deadline 2h --compare queue,fixed:8
  limber simulate today.json --earlier yesterday.json --site site.yaml

The same input and --seed give the same output. Nothing is started, and no history is written.)";

}  // namespace limber::cli
