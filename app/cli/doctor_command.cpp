#include "app/cli/context.h"
#include "app/cli/terminal.h"
#include "core/base/text.h"
#include "core/explain/doctor.h"
#include "core/formats/results.h"

#include <nlohmann/json.hpp>

namespace opscope::cli {

ExitStatus doctor(const Options& options)
{
    Client client(workerSettings(options));
    const Checkup checkup = examine(client);
    if (options.json) {
        Json json{{"ok", checkup.faults.empty()},
                  {"findings", toJson(checkup.faults)},
                  {"remarks", toJson(checkup.remarks)},
                  {"runtime_compilation", !checkup.compiled.empty()},
                  {"libraries", Json::array()}};
        for (const auto& library : checkup.machine.inspected) {
            json["libraries"].push_back({{"name", library.name}, {"path", library.path}, {"version", library.version}});
        }
        printData(prettyJson(json));
    } else {
        printLine(trimmed(checkup.describe()));
    }
    return checkup.faults.empty() ? Yes : BadEnvironment;
}

} // namespace opscope::cli
