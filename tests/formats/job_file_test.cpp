#include "formats/job_file.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/limits.hpp"
#include "support/scratch.hpp"

namespace limber::formats {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

Job job_of(std::string_view text) {
  auto job = parse_job(text, "job.yaml");
  if (!job) {
    throw std::runtime_error(to_text(job.error()));
  }
  return *job;
}

std::string refusal(std::string_view text) {
  const auto job = parse_job(text, "job.yaml");
  return job ? "accepted" : to_text(job.error());
}

/// The whole message but for the excerpt, which other tests check.
std::string short_refusal(std::string_view text) {
  auto job = parse_job(text, "job.yaml");
  if (job) {
    return "accepted";
  }
  job.error().place.value().excerpt.clear();
  return to_text(job.error());
}

/// A job whose step "a" has these lines, from line 3 and column 5.
std::string step_with(const std::string& lines) {
  std::string text = "steps:\n  a:\n    ";
  for (const char letter : lines) {
    text += letter;
    text += letter == '\n' ? "    " : "";
  }
  return text + "\n";
}

std::vector<std::string> items_of(const Step& step) {
  const Items& items = *std::get<SharedItems>(step.each);
  std::vector<std::string> texts;
  for (Position position = 0; position < items.size(); ++position) {
    texts.push_back(item_text(items.at(position)));
  }
  return texts;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t count = 0; count < times; ++count) {
    all += text;
  }
  return all;
}

TEST(JobFile, ReadsEveryKey) {
  const Job job = job_of(R"(version: 1
name: screening
steps:
  prepare: {run: [./prepare.sh, ""]}
  dock:
    after: prepare
    each: {glob: "ligands/*.pdbqt"}
    run: vina --ligand {}
    cpus: 2
    memory: 500M
    estimate: 40s
    retries: 2
    timeout: 1h
    allow_failures: 2.5%
    max_parallel: 500
    pools: [cluster, cloud]
    labels: {consent: true}
    env: {OMP_NUM_THREADS: 1}
    wrapper: [apptainer, exec, vina.sif]
    stdout: "logs/{/.}.txt"
    stderr: /dev/null
    workdir: work
    inputs: ["{}", receptor.pdbqt]
    outputs: out/{/.}.pdbqt
    max_output: 1M
)");
  EXPECT_EQ(job.name, "screening");
  EXPECT_EQ(job.steps.at(0).recipe.form, Recipe::Form::kDirect);
  EXPECT_THAT(job.steps[0].recipe.run, ElementsAre("./prepare.sh", ""));
  const Step& dock = job.steps.at(1);
  const Recipe expected{.form = Recipe::Form::kShell,
                        .run = {"vina --ligand {}"},
                        .wrapper = {"apptainer", "exec", "vina.sif"},
                        .env = {{"OMP_NUM_THREADS", "1"}},
                        .folder = std::filesystem::current_path(),
                        .workdir = "work",
                        .stdout_path = "logs/{/.}.txt",
                        .stderr_path = "/dev/null",
                        .inputs = {"{}", "receptor.pdbqt"},
                        .outputs = {"out/{/.}.pdbqt"},
                        .timeout = 1h,
                        .max_output = kMiB};
  EXPECT_EQ(dock.recipe, expected);
  EXPECT_THAT(dock.after, ElementsAre(0));
  EXPECT_EQ(std::get<ItemFile>(dock.each).kind, ItemFile::Kind::kGlob);
  EXPECT_EQ(std::get<ItemFile>(dock.each).path, "ligands/*.pdbqt");
  EXPECT_EQ(dock.needs, (Resources{.cpus = 2, .memory = 500 * kMiB}));
  EXPECT_EQ(dock.estimate, 40s);
  EXPECT_EQ(dock.retries, 2);
  EXPECT_EQ(dock.allow_failures.of(1000), 25);
  EXPECT_EQ(dock.max_parallel, 500);
  EXPECT_THAT(dock.pools, ElementsAre("cluster", "cloud"));
  EXPECT_THAT(dock.labels, ElementsAre(Pair("consent", "true")));
  EXPECT_EQ(to_text(dock.problem_at("cpus", "too many")),
            "job.yaml:9:11: too many\n    9 |     cpus: 2\n      |           ^");
}

TEST(JobFile, TakesItsNameAndFolderFromTheFile) {
  const testing::Scratch scratch;
  const Job job = read_job_file(scratch.write("deep/nightly.yaml", step_with("run: x"))).value();
  EXPECT_EQ(job.name, "nightly");
  EXPECT_EQ(job.steps.at(0).recipe.folder, std::filesystem::canonical(scratch / "deep"));
  EXPECT_EQ(to_text(read_job_file("absent.yaml").error()),
            "cannot read \"absent.yaml\": no such file or directory");
}

TEST(JobFile, KeepsScalarsAsText) {
  const Step step = job_of(step_with("run: x\neach: [007, 1.0, no, null, ~, '', ' ', ' a ', &n NULL, *n]\n"
                                     "env:\n  A:\n  null: ~\n  B: null # nothing"))
                        .steps.at(0);
  EXPECT_THAT(items_of(step), ElementsAre("007", "1.0", "no", "null", "~", " a ", "NULL", "NULL"));
  EXPECT_THAT(step.recipe.env, ElementsAre(Pair("A", ""), Pair("B", "null"), Pair("null", "~")));
  EXPECT_THAT(items_of(job_of(step_with("run: x\neach: []")).steps.at(0)), IsEmpty());
  EXPECT_THAT(items_of(job_of(step_with("run: x\neach: {range: 08-10}")).steps.at(0)),
              ElementsAre("08", "09", "10"));
}

TEST(JobFile, PutsParentsFirstAndOtherwiseKeepsTheOrder) {
  const Job job = job_of(R"(steps:
  rank: {run: x, after: [score, étape, score]}
  étape: {run: x}
  score: {run: "x {item.dose}", after_each: dock}
  dock: {run: x, each: {csv: doses.csv}}
  other: {run: x}
)");
  EXPECT_THAT(job.steps,
              ElementsAre(::testing::Field(&Step::name, "étape"), ::testing::Field(&Step::name, "dock"),
                          ::testing::Field(&Step::name, "score"), ::testing::Field(&Step::name, "rank"),
                          ::testing::Field(&Step::name, "other")));
  EXPECT_EQ(std::get<SameItemsAs>(job.steps.at(2).each).step, 1U);
  EXPECT_THAT(job.steps.at(3).after, ElementsAre(2, 0));
}

TEST(JobFile, MergesAnchoredKeysBelowItsOwn) {
  const Step step = job_of(R"(steps:
  a: &a {run: first, cpus: 2, retries: 1}
  b: &b {run: second, cpus: 3, memory: 1G}
  c: {retries: 5, <<: [*a, *b]}
)")
                        .steps.at(2);
  EXPECT_THAT(step.recipe.run, ElementsAre("first"));
  EXPECT_EQ(step.needs, (Resources{.cpus = 2, .memory = kGiB}));
  EXPECT_EQ(step.retries, 5);
}

TEST(JobFile, ReadsJson) {
  const Job job =
      job_of(R"({"steps":{"a":{"each":["caf\u00e9 \ud83d\ude00","\\ud83d\\ude00","a\nb",null],"run":"x"}}})");
  EXPECT_THAT(items_of(job.steps.at(0)), ElementsAre("café 😀", R"(\ud83d\ude00)", "a\nb", "null"));
}

TEST(JobFile, ShowsPartOfALongLine) {
  EXPECT_EQ(refusal(R"({"steps": {"a": {"each": [)" + repeated(R"("é\ud83d\ude00", )", 1000) +
                    R"("last"], "rnu": ")" + repeated("x", 1000) + "\"}}}"),
            R"(job.yaml:1:17036: unknown key "rnu" in step "a")"
            "\n"
            R"(    1 | ...d83d\ude00", "é\ud83d\ude00", "last"], "rnu": ")" +
                repeated("x", 72) + "...\n      | " + repeated(" ", 42) + R"(^ did you mean "run"?)");
}

TEST(JobFile, GivesTheSamePlaceHoweverLinesEnd) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    for (std::string text : {"", "\xEF\xBB\xBF"}) {
      text.append("steps:").append(end).append("  dock: {run: x}").append(end);
      text.append("  évalué: {run: 日本, after: [dok]}").append(end);
      EXPECT_EQ(refusal(text), R"(job.yaml:3:29: step "évalué" comes after "dok", which does not exist
    3 |   évalué: {run: 日本, after: [dok]}
      |                             ^ did you mean "dock"?)");
    }
  }
}

struct Mistake {
  std::string text;
  std::string message;
};

void expect_refusals(const std::vector<Mistake>& mistakes) {
  for (const Mistake& mistake : mistakes) {
    EXPECT_EQ(short_refusal(mistake.text), "job.yaml" + mistake.message) << mistake.text.substr(0, 200);
  }
}

TEST(JobFile, ExplainsBadYaml) {
  const std::string braces =
      ": YAML reads these braces as a mapping, not as text; put the text that holds them in quotes";
  expect_refusals({
      {"steps:\n\ta: 1\n", ":2:1: this line is indented with a tab; YAML allows only spaces here"},
      {step_with("run: [gzip, {}]"), ":3:17" + braces},
      {step_with("run: [gzip, out/{/.}.gz]"), ":3:21" + braces},
      {step_with("run: {} --help"), ":3:10" + braces},
      {step_with("stdout: {#}.txt\nrun: x"), ":3:13" + braces},
      {step_with("run: a: b"),
       ":3:11: YAML reads this colon as the end of a key; put the whole value in quotes"},
      {step_with("run: \"echo a"), ":3:10: this quote is never closed; add the closing quote"},
      {step_with("run: 'echo a\nstdout: 'x'"), ":3:10: this quote is never closed; add the closing quote"},
      {step_with("run: [a, b\ncpus: 2"), ":3:10: this [ is never closed; add the missing ]"},
      {step_with("run: \"$HOME/x\" a"),
       ":3:20: the value goes on after its closing quote or bracket; put the whole value in quotes"},
      {step_with("run: ! grep a b"),
       ":3:10: YAML reads a leading ! as a tag, not as text; put the whole value in quotes"},
      {step_with("each: {glob: *.txt}"),
       ":3:18: YAML reads a leading * as an alias, and there is no such anchor; if it is text, put it in "
       "quotes"},
      {step_with(R"(run: "grep \d")"),
       ":3:16: this is not an escape that YAML knows; double the backslash, or use single quotes"},
      {step_with("cpus: 1\nrun:x"),
       ":4:5: this line is not a key and a value; put a colon and a space after the key"},
      {step_with("run:\u00A0x\ncpus: 1"),
       ":3:9: this is a no-break space, which YAML does not count as a space; type a plain space"},
      {"steps:\n  a:\n    run: x\n   cpus: 1\n",
       ":4:4: this line does not fit the lines above it; check its indentation"},
      {step_with("run: x\nrun: y"),
       R"(:4:5: "run" is given twice; the first is on line 3; remove or rename one)"},
      {step_with("run: x") + "---\nname: b\n",
       ":4:1: a second YAML document begins here; keep one document in a file"},
      {step_with(R"(run: "a\0")"),
       ":3:10: this text holds a NUL character, which no program can be given; for a backslash and a zero, "
       "use single quotes"},
      {std::string("s\0t\0", 4),
       ": the file holds NUL bytes, so it is UTF-16 or is not text; save it as UTF-8"},
  });
}

TEST(JobFile, ExplainsBadStructure) {
  expect_refusals({
      {"# nothing\n", ": the file is empty; it should begin like steps: {hello: {run: echo hello}}"},
      {"steps: {}", ":1:8: the job has no steps; add one, like steps: {hello: {run: echo hello}}"},
      {"steps:\n- run: x",
       R"(:2:1: "steps" takes keys and values, not a list; write them like hello: {run: echo hello})"},
      {"Steps: {}", R"(:1:1: unknown key "Steps" in a job file; did you mean "steps"?)"},
      {"title: x",
       R"(:1:1: unknown key "title" in a job file; the keys are version, name, deadline, budget, prefer, steps)"},
      {"retries: 2", R"(:1:1: "retries" belongs in a step; move it under a step's name in "steps")"},
      {"pools: {a: {provider: local}}", ":1:1: this is a site file, not a job file; give it with --site"},
      {"version: 2\nnew: x", R"(:1:10: version "2" is not known; this release of Limber reads version 1)"},
      {"priority: 2", R"(:1:1: "priority" is not supported yet; remove it)"},
      {"deadline: 0", R"(:1:11: "0" leaves no time; write it like 90m, 1h30m or 2027-03-04 18:00)"},
      {"budget: $5", R"(:1:9: "$5" is not an amount of money; write a plain number like 12.50)"},
      {"prefer: speed", R"(:1:9: a job cannot prefer "speed"; the choices are performance, cost)"},
      {step_with("gang: 2"), R"(:3:5: "gang" is not supported yet; remove it)"},
      {step_with("cpus: 2"), R"(:2:3: step "a" has no "run"; add the command, like run: ./program)"},
      {"steps: {a b: {run: x}}",
       R"(:1:9: "a b" cannot be the name of a step; use only letters, digits, _, - and .)"},
      {step_with("run: x\nafter: a"),
       R"(:4:12: step "a" comes after itself; name another step, or remove it)"},
      {"steps:\n z: {run: x, after: a}\n a: {run: x, after: b}\n b: {run: x, after_each: c}\n c: {run: x, "
       "after: a}",
       R"(:3:21: steps wait for each other in a cycle: "a" after "b" after "c" after "a"; remove one of these links)"},
      {"steps:\n a: {run: x}\n b: {run: x, after_each: a}",
       R"(:3:26: step "b" takes the items of "a", which has none; use "after" to wait for a step without "each")"},
      {step_with("run: x\neach: [1]\nafter_each: b"),
       R"(:5:5: step "a" has both "each" and "after_each"; "after_each" brings the other step's items: remove "each", or use "after")"},
  });
}

TEST(JobFile, ExplainsBadValues) {
  expect_refusals({
      {step_with("run: []"), R"(:3:10: "run" is empty; give the command to run)"},
      {step_with("cpus:"), R"(:3:5: "cpus" lacks a value; give one, or leave the key out)"},
      {step_with("cpus: 0.5"), R"(:3:11: "0.5" is not a whole number from 1 to 65,536)"},
      {step_with("memory: 500"), R"(:3:13: the size "500" has no unit; write 500M or 500G)"},
      {step_with("timeout: 0"),
       R"(:3:14: "timeout" must be more than 0; give a duration like 90s, or leave the key out)"},
      {step_with("allow_failures: 101%"),
       R"(:3:21: "101%" is neither a number of tasks nor a share of them; write it like 3 or 5%)"},
      {step_with("each: {glob: a, csv: b}"), R"(:3:21: "each" has both "glob" and "csv"; keep one)"},
      {step_with("env: {A-B: 1}"),
       R"(:3:11: "A-B" cannot be the name of an environment variable; use letters, digits and _, and no digit first)"},
      {step_with("env: {LIMBER_ITEM: 1}"), ":3:11: Limber sets LIMBER_ITEM itself; choose another name"},
      {step_with("stdout: null"),
       R"(:3:13: "stdout" takes a path, and null means nothing in YAML; leave the key out, or put the path in quotes)"},
      {step_with("run: x\neach: [1, 2]\nstdout: log"),
       R"(:5:13: every task of step "a" would overwrite "log"; put a placeholder in the path, like "logs/{#}.txt")"},
      {step_with("run: x {item.dose}\neach: [1]"),
       R"(:3:10: step "a" uses {item.dose}, but its items do not come from a CSV file; add each: {csv: FILE}, or write {} for a whole item)"},
  });
}

TEST(JobFile, RefusesWhatIsPastTheLimits) {
  std::string bomb = "a: &a [x, x, x, x, x, x, x, x, x, x]\n";
  for (char name = 'b'; name < 'z'; ++name) {
    const std::string alias{'*', static_cast<char>(name - 1), ','};
    bomb.append({name, ':', ' ', '&', name, ' ', '['}).append(repeated(alias, 10)).append("]\n");
  }
  std::string steps = "steps:\n";
  for (std::size_t step = 0; step <= limits::kSteps; ++step) {
    steps.append(" s").append(std::to_string(step)).append(": {}\n");
  }
  const std::string too_much =
      ": with its aliases written out, the file has more than 2,000,000 values or 16M of text; put long "
      "lists in a "
      "file of their own, with each: {lines: FILE}";
  expect_refusals({
      {bomb, ":7:8" + too_much},
      {"a: &a " + repeated("x", 100'000) + "\nb: [" + repeated("*a,", 200) + "]", ":2:503" + too_much},
      {"a: &a x\nb: [" + repeated("*a,", 10'001) + "]", ":2:30005: the file has more than 10,000 aliases"},
      {"- [" + repeated("1,", limits::kYamlNodes + 1) + "]",
       ":1:4000005: the file has more than 2,000,000 lines and commas; put long lists in a file of their "
       "own, "
       "with each: {lines: FILE}"},
      {"a: &a [*a]", ":1:8: this alias stands inside the value that it names"},
      {"a: " + repeated("[", 40) + repeated("]", 40), ":1:35: this is nested more than 32 levels deep"},
      {repeated("- ", 100'000), ":1:65: this is nested more than 32 levels deep"},
      {steps, R"(:10002:2: the job has more than 10,000 steps; make similar steps into one, with "each")"},
      {step_with("each: [" + repeated("x", limits::kItem + 1) + "]"),
       ":3:12: this item is longer than the limit of 64K"},
      {step_with("run: " + repeated("x", limits::kRecipe)),
       R"(:2:3: the command, environment and paths of step "a" are longer than the limit of 1M; move them into a script)"},
  });
  EXPECT_EQ(parse_job(repeated("[", 1'000'000), "job.yaml").error().cause,
            "this is nested more than 32 levels deep");
  EXPECT_EQ(refusal(step_with("run: echo " + repeated("[", 20'000))), "accepted");
  EXPECT_EQ(to_text(read_job_file("/dev/zero").error()), R"("/dev/zero" is larger than the limit of 16M)");
}

}  // namespace
}  // namespace limber::formats
