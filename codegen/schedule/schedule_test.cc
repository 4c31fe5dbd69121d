#include "codegen/schedule/schedule.h"

#include <map>
#include <random>
#include <string>
#include <utility>

#include "codegen/schedule/choices.h"
#include "codegen/schedule/memory_planner.h"
#include "codegen/schedule/order.h"
#include "codegen/schedule/random_program.h"
#include "codegen/schedule/replay.h"
#include "gtest/gtest.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kAnyPeak = int64_t{1} << 40;

CodegenOptions On(std::string_view target, Goal goal = Goal::kSpeed, int threads = 1) {
  return {.target = FindTarget(target), .goal = goal, .threads = threads};
}

testing::AssertionResult Replays(const Program& program, const Schedule& schedule,
                                 const Replay& expected) {
  const Replay replay = ReplaySchedule(program, schedule);
  if (!replay.fault.empty()) return testing::AssertionFailure() << replay.fault;
  if (replay.results != expected.results) return testing::AssertionFailure() << "results differ";
  return testing::AssertionSuccess();
}

// Also the tasks that no cost model would pick.
TEST(Schedule, AnyChoiceOfTasksKeepsEveryRead) {
  std::map<std::pair<Packing, Parallelism>, int> seen;
  for (uint32_t seed = 0; seed < 1500; ++seed) {
    std::mt19937 random(seed);
    Program program = RandomProgram(seed);
    const Replay expected = ReplayWhole(program);
    if (seed % 2 == 0) ReorderLayers(program);
    CodegenOptions options = On(seed % 5 == 0 ? "x86-64-avx2" : "scalar");
    options.threads = static_cast<int>(1 + random() % 7);
    for (int i = 0; i < options.threads; ++i) options.split_ratio.push_back(1 + random() % 3);
    const AccessTable table(program, options.target->alignment());
    const auto choices = ListChoices(table, options);
    for (int round = 0; round < 3; ++round) {
      std::vector<Task> tasks;
      for (size_t end = choices.size(); end > 0; end = tasks[0].first_layer) {
        const TaskChoice& choice = choices[end - 1][random() % choices[end - 1].size()];
        ++seen[{choice.packing, choice.parallelism}];
        tasks.insert(tasks.begin(), BuildTask(table, choice, options.split_ratio));
      }
      const Reuse reuse = round == 0 ? Reuse::kSameCore : Reuse::kAny;
      ASSERT_TRUE(Replays(program, PlanMemory(table, tasks, reuse), expected)) << "seed " << seed;
    }
  }
  EXPECT_EQ(seen.size(), 8U);
  for (const auto& [kind, count] : seen) EXPECT_GT(count, 50);
}

TEST(Schedule, MeetsEveryLimitDownToTheSmallestAndThenSaysSo) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const Program program = RandomProgram(seed);
    const Replay expected = ReplayWhole(program);
    const int threads = static_cast<int>(1 + seed % 3);
    const Schedule smallest = MakeSchedule(program, On("scalar", Goal::kRam, threads), kAnyPeak);
    ASSERT_TRUE(Replays(program, smallest, expected));
    CodegenOptions options = On("scalar", Goal::kSpeed, threads);
    ASSERT_LE(smallest.arena_bytes, MakeSchedule(program, options, kAnyPeak).arena_bytes);
    for (const int64_t limit : {smallest.arena_bytes, smallest.arena_bytes * 3 / 2, kAnyPeak}) {
      options.ram_limit = limit;
      const Schedule schedule = MakeSchedule(program, options, kAnyPeak);
      ASSERT_LE(schedule.arena_bytes, limit);
      ASSERT_TRUE(Replays(program, schedule, expected));
    }
    options.ram_limit = smallest.arena_bytes / 2 - 1;
    const Schedule over = MakeSchedule(program, options, kAnyPeak);
    ASSERT_EQ(over.arena_bytes, smallest.arena_bytes);
    ASSERT_FALSE(over.bottleneck.empty());
  }
}

TEST(Replay, NoticesALostLineMoveAndABufferInTheWrongPlace) {
  const Program program = WindowChain(3, 32, 64);
  const Replay expected = ReplayWhole(program);
  Schedule striped = MakeSchedule(program, On("scalar", Goal::kRam), kAnyPeak);
  ASSERT_TRUE(Replays(program, striped, expected));
  for (LineMove& line_move : striped.tasks[0].line_moves)
    line_move.bytes.end = line_move.bytes.begin;
  EXPECT_FALSE(Replays(program, striped, expected));

  Schedule whole = MakeSchedule(program, On("scalar", Goal::kSize), kAnyPeak);
  ASSERT_TRUE(Replays(program, whole, expected));
  for (Placement& placement : whole.placements) placement.offset = 0;
  EXPECT_FALSE(Replays(program, whole, expected));
}

TEST(Schedule, AChainKeepsOnlyItsHalosAndOneStripe) {
  constexpr int64_t kRow = 1024;
  const Schedule schedule =
      MakeSchedule(WindowChain(6, 100, kRow), On("scalar", Goal::kRam), kAnyPeak);
  // Two rows of each of five tensors, and a third of the two that a layer touches.
  EXPECT_LT(schedule.arena_bytes, (5 * 2 + 2 + 1) * kRow);
}

TEST(Schedule, AResultTakesThePlaceOfItsInputWhenHalosWouldBeLarger) {
  constexpr int64_t kRow = 1024;
  const Program program = WindowChain(30, 8, kRow);
  const Schedule schedule = MakeSchedule(program, On("scalar", Goal::kRam), kAnyPeak);
  EXPECT_LT(schedule.arena_bytes, (8 + 2 + 1) * kRow);
  EXPECT_TRUE(Replays(program, schedule, ReplayWhole(program)));
}

TEST(Schedule, ThreadsShareLargeLayersInTheirRatioAndLeaveSmallOnesWhole) {
  CodegenOptions options = On("x86-64-avx2", Goal::kSpeed, 2);
  options.split_ratio = {3, 1};
  const Task large = MakeSchedule(WindowChain(1, 64, 4096), options, kAnyPeak).tasks[0];
  ASSERT_EQ(large.parts.size(), 2U);
  EXPECT_EQ(large.parts[0][0].range, (Range{0, 48}));
  EXPECT_EQ(large.parts[1][0].range, (Range{48, 64}));
  EXPECT_EQ(MakeSchedule(WindowChain(1, 64, 8), options, kAnyPeak).tasks[0].parts.size(), 1U);
}

TEST(Schedule, ThreadsWaitOnceForAChainOfSmallLayers) {
  const Schedule schedule =
      MakeSchedule(WindowChain(4, 256, 64), On("x86-64-avx2", Goal::kSpeed, 2), kAnyPeak);
  ASSERT_EQ(schedule.tasks.size(), 1U);
  EXPECT_EQ(schedule.tasks[0].parts.size(), 2U);
}

TEST(ReorderLayers, FinishesOneBranchBeforeItStartsAnother) {
  Program program = WindowChain(3, 4, 16);
  const Program second = program;
  const auto shift = static_cast<int>(second.buffers.size());
  program.buffers.insert(program.buffers.end(), second.buffers.begin(), second.buffers.end());
  for (int i = 0; i < 3; ++i) {
    Layer layer = second.layers[i];
    layer.name += "'";
    for (Operand& operand : layer.calls[0].operands) operand.view.buffer += shift;
    program.layers.insert(program.layers.begin() + 2 * i + 1, layer);
  }
  EXPECT_GT(ReorderLayers(program), 0);
  std::string order;
  for (const Layer& layer : program.layers) order += layer.name;
  EXPECT_EQ(order, "0120'1'2'");
}

}  // namespace
}  // namespace aotc::codegen
