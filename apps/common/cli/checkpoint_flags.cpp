// Adds the checkpoint flags to a command line, and checks the file that `--checkpoint` names.
#include "common/cli/checkpoint_flags.hpp"

#include "common/checkpoint/format.hpp"
#include "common/io/output_file.hpp"
#include "common/io/paths.hpp"

namespace millrace::apps {

void CheckpointFlags::add_to(CLI::App& app) {
  CLI::Option* checkpoint = add_file(
      app, "--checkpoint", file, "Save the run at intervals, on SIGINT or SIGTERM, and at its end");
  app.add_option("--checkpoint-every", interval, "The time between two checkpoints (default: 600)")
      ->option_text("SECONDS")
      ->check(real_number(0, 1e9))
      ->needs(checkpoint);
  add_file(app, "--resume", resume, "Go on from a checkpoint");
}

void CheckpointFlags::check_file(std::initializer_list<std::filesystem::path> others) const {
  if (file.empty()) return;
  for (const auto& other : others) {
    if (!is_same_file(other, file)) continue;
    throw CLI::ValidationError("--checkpoint", "it is the same file as " + other.string());
  }
  const OutputFile trial(file);
  if (!std::filesystem::exists(file) || is_checkpoint(MappedFile::read(file).bytes())) return;
  throw std::runtime_error(file.string() +
                           " is not a checkpoint, so --checkpoint will not replace it");
}

}  // namespace millrace::apps
