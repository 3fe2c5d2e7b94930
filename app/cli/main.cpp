#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "core/base/result.h"
#include "core/base/text.h"
#include "core/formats/json.h"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <functional>

namespace opscope::cli {
namespace {

/// CLI11's own range check lets "nan" through.
const CLI::Validator seconds(
    [](const std::string& text) {
        const auto value = parseNumber(text);
        return value && *value > 0 && *value <= 1e7 ? ""
                                                    : "'" + text + "' is not a number of seconds above 0, up to 10^7";
    },
    "");

class Parser {
public:
    explicit Parser(Options& options) : m_options(options)
    {
        m_app.name("opscope");
        m_app.description(
            "Says whether cuDNN can run an operation graph, why not, and which engine config is fastest.");
        m_app.footer("FILE is a graph as JSON, a log or an error, a plan, results, or shorthand such as\n  'conv "
                     "x=8x32x16x16 w=64x32x3x3 pad=1 f16 nhwc | bias | relu'\nand - is standard input.\nExit status: 0 "
                     "yes, 1 no, 2 bad input or usage, 3 no GPU or a missing library.");
        m_app.set_version_flag("--version", "opscope " OPSCOPE_VERSION);
        m_app.require_subcommand(0, 1);
        addQuestions();
        addPlans();
        addOthers();
    }

    /// The command to run, or the status to exit with.
    tl::expected<std::function<ExitStatus(const Options&)>, ExitStatus> parse(int argc, char** argv)
    {
        try {
            m_app.parse(argc, argv);
        } catch (const CLI::Success& helpOrVersion) {
            m_app.exit(helpOrVersion);
            return tl::unexpected(Yes);
        } catch (const CLI::ParseError& error) {
            m_options.json = std::count(argv, argv + argc, std::string_view("--json")) > 0;
            throw Failure(Fault::Input, std::string(error.what()) + ". Run with --help to see the usage.");
        }
        if (!m_chosen) {
            std::fputs(m_app.help().c_str(), stderr);
            return tl::unexpected(BadInput);
        }
        return m_chosen;
    }

private:
    CLI::App* command(CLI::App& parent, const std::string& name, const std::string& help,
                      ExitStatus (*run)(const Options&))
    {
        CLI::App* added = parent.add_subcommand(name, help)->callback([this, run] { m_chosen = run; });
        added->add_flag("--json", m_options.json, "Write one JSON object");
        added
            ->add_option("--cudnn", m_options.cudnn,
                         "Another cuDNN: a path, such as a Python environment, or a release to download")
            ->type_name("PATH|RELEASE")
            ->allow_extra_args(false);
        return added;
    }

    CLI::App* withFile(CLI::App* command, const std::string& name = "FILE")
    {
        command->add_option(name, m_options.files, "- is standard input")
            ->required()
            ->expected(1)
            ->allow_extra_args(false);
        return command;
    }

    CLI::App* withGraph(CLI::App* command)
    {
        command->add_option("--graph", m_options.graph, "Which of several graphs: its name, or its number from 1");
        return command;
    }

    CLI::App* withWorkers(CLI::App* command)
    {
        command->add_option("-t,--target", m_options.target,
                            "gpu, gpu:N, sm75 to sm120, a card such as h100, or a device description file");
        command->add_option("-j,--jobs", m_options.jobs, "Plans to build at once (default: the cores, up to 8)")
            ->check(CLI::Range(1, 64));
        command->add_option("--time-limit", m_options.timeLimit, "For one config's build or run (default: 120)")
            ->type_name("SECONDS")
            ->check(seconds);
        return command;
    }

    void addQuestions()
    {
        withWorkers(withGraph(withFile(command(m_app, "check", "Can cuDNN run this graph?", check))));

        auto* list = command(m_app, "configs", "List the heuristics' configs, and build each", configs);
        withWorkers(withGraph(withFile(list)));
        list->add_flag("--all", m_options.all, "Also list every engine, with its knob ranges or its refusal");
        list->add_flag("--quick", m_options.quick, "Stop building at the first config that works");
        list->add_flag("--reasons", m_options.reasons, "Print every line of cuDNN's reasons");

        auto* why = withWorkers(
            withGraph(withFile(command(m_app, "explain", "Say why a graph is refused, and repair it", explainGraph))));
        why->add_option("--fix-dir", m_options.fixDirectory, "Write the repaired graphs here")->type_name("DIR");
        why->add_option("--budget", m_options.budget, "For the search (default: 60)")
            ->type_name("SECONDS")
            ->check(seconds);
        why->add_flag("--reasons", m_options.reasons, "Also print every config, with all of cuDNN's reasons");

        withGraph(withFile(command(m_app, "matrix", "The verdict on every built-in target, for each --cudnn", matrix)));

        auto* time = withWorkers(withGraph(command(m_app, "bench", "Time every heuristic config on a GPU", bench)));
        time->add_option("FILE", m_options.files, "- is standard input")->required();
        time->add_option("--budget", m_options.budget, "For each graph")->type_name("SECONDS")->check(seconds);
        time->add_option("-o,--output", m_options.output, "Save the results here")->type_name("RESULTS");
    }

    void addPlans()
    {
        auto* plan = m_app.add_subcommand("plan", "Save, show and run serialized plans")->require_subcommand(1);
        auto* save = withWorkers(withGraph(withFile(command(*plan, "save", "Build a config and save it", savePlan))));
        save->add_option("--config", m_options.config,
                         "Such as eng7_k24=21 (default: the first that builds; for results, the fastest)")
            ->type_name("TAG");
        save->add_option("-o,--output", m_options.output, "The file to write")->type_name("PLAN")->required();
        save->add_flag("--run", m_options.run, "Run it first, to compare its outputs with those of `plan run`");
        withFile(command(*plan, "show", "Describe a plan. Needs no GPU, and runs nothing", showPlan), "PLAN");
        withWorkers(withFile(command(*plan, "run", "Load a plan and run it on test data", runPlan), "PLAN"));
    }

    void addOthers()
    {
        auto* saved = withGraph(withFile(command(m_app, "show", "Print saved results", show), "RESULTS"));
        saved->add_flag("--all", m_options.all, "Also list every engine");
        saved->add_flag("--reasons", m_options.reasons, "Print every line of cuDNN's reasons");

        withFile(command(m_app, "import", "Write each distinct graph in a log or an error as a document", importGraphs))
            ->add_option("-o,--output", m_options.output, "The folder to write into")
            ->type_name("DIR")
            ->required();

        command(m_app, "doctor", "Check NVIDIA's libraries, and say how to mend what is wrong", doctor);
        command(m_app, "targets", "List the GPUs and the built-in targets", targets);

        auto* write = withGraph(withFile(command(m_app, "export", "Write a graph in another format", exportGraph)));
        write->add_option("--as", m_options.kind, "The format")
            ->required()
            ->check(CLI::IsMember({"frontend-json", "document"}));
        write->add_option("--dialect", m_options.dialect, "What frontend JSON keys its tensors by (default: uid)")
            ->check(CLI::IsMember({"uid", "name"}));
        write->add_option("-o,--output", m_options.output, "The file to write (default: standard output)");
    }

    Options& m_options;
    CLI::App m_app;
    std::function<ExitStatus(const Options&)> m_chosen;
};

ExitStatus report(const Error& error, bool json)
{
    static const std::map<Fault, ExitStatus> statuses{{Fault::Refused, No},
                                                      {Fault::Input, BadInput},
                                                      {Fault::Environment, BadEnvironment},
                                                      {Fault::Cancelled, Interrupted}};
    notice(error.message);
    if (json) {
        printData(prettyJson({{"error", error.message}}));
    }
    return statuses.at(error.fault);
}

} // namespace
} // namespace opscope::cli

int main(int argc, char** argv)
{
    using namespace opscope;
    cli::Options options;
    cli::ExitStatus status = cli::Yes;
    try {
        const auto command = cli::Parser(options).parse(argc, argv);
        status = command ? (*command)(options) : command.error();
    } catch (const Failure& failure) {
        status = cli::report(failure.error(), options.json);
    } catch (const std::exception& error) {
        status = cli::report({Fault::Environment, std::string("Stopped by an unexpected error: ") + error.what()},
                             options.json);
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        return cli::report({Fault::Environment, "Cannot write to standard output."}, false);
    }
    return status;
}
