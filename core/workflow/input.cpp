#include "core/workflow/input.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/base/text_decoder.h"
#include "core/explain/decode.h"
#include "core/formats/document.h"
#include "core/formats/frontend_json.h"
#include "core/formats/paste/scanner.h"
#include "core/formats/paste/snippets.h"
#include "core/formats/paste/tags.h"
#include "core/formats/python/code.h"
#include "core/formats/shorthand.h"
#include "core/graph/simplify.h"
#include "core/sweep/sweep_file.h"
#include "core/workflow/examples.h"

#include <fmt/format.h>

namespace opscope {
namespace {

/// A text up to this size is held whole, and can be gone through more than once.
constexpr std::size_t heldBytes = paste::maxLineBytes;

/// A document shares one set of named dimensions, and each run has its own.
Graph withDimsAsNumbers(Problem problem)
{
    for (auto& entry : problem.graph.tensors) {
        for (Extents* extents : {&entry.second.dims, &entry.second.strides}) {
            for (Extent& extent : *extents) {
                if (const auto value = evaluate(extent, problem.dimensions)) {
                    extent = *value;
                }
            }
        }
    }
    return std::move(problem.graph);
}

void adopt(std::vector<StoredRun> runs, Input& input)
{
    input.format = Format::Results;
    input.runs = std::move(runs);
    for (const auto& run : input.runs) {
        input.document.graphs.push_back(withDimsAsNumbers(run.problem));
    }
}

void adopt(Sweep sweep, Input& input)
{
    input.format = Format::Sweep;
    // The dimensions that were swept need have no value of their own, and the graph is invalid without one.
    const auto row = std::ranges::find_if(sweep.rows, [](const Row& each) { return each.problem.empty(); });
    NamedDimensions dimensions = sweep.problem.dimensions;
    if (row != sweep.rows.end()) {
        dimensions.merge(problemAt(sweep.problem, sweep.axes, row->place).dimensions);
    }
    input.document = {dimensions, {sweep.problem.graph}};
    input.sweep = std::make_shared<Sweep>(std::move(sweep));
}

void readOwn(const JsonView& json, Input& input)
{
    const JsonView kind = json["opscope"];
    if (kind.text() == "document") {
        input.document = readDocument(json);
    } else if (kind.text() == "results") {
        adopt(readResults(json), input);
    } else if (kind.text() == "sweep") {
        adopt(readSweep(json), input);
    } else {
        kind.rejectAsNoneOf({"document", "results", "sweep"});
    }
}

bool isMeasured(std::string_view start)
{
    return ownKindOf(start) == "results" || ownKindOf(start) == "sweep";
}

/// Results and sweeps grow with what was measured, so a large one is read a run or a row at a time.
void readInParts(std::string text, Input& input)
{
    const auto file = std::make_shared<const std::string>(std::move(text));
    if (ownKindOf(*file) == "results") {
        adopt(readResults(file, JsonOutline::of(*file, 3)), input);
    } else {
        const JsonOutline outline = JsonOutline::of(*file, 2);
        const JsonOutline* rows = outline.find("rows");
        adopt(readSweep(outline.parseWithout({"rows"}), rows ? rows->parts : std::vector<JsonOutline>()), input);
    }
}

void adopt(paste::Paste found, Input& input)
{
    if (!found.ownJson.empty()) {
        readOwn(JsonView::parse(found.ownJson), input);
        return;
    }
    const paste::Clues& clues = input.clues = std::move(found.clues);
    input.format = found.graphs.empty() ? Format::Decoded : Format::Imported;
    if (found.graphs.empty() && !found.problems.empty() && !clues.showsFailure()) {
        throw Failure(Fault::Input, found.problems.front());
    }
    if (found.graphs.empty() && !clues.recognised()) {
        throw Failure(Fault::Input,
                      "no graph was found, and no message of cuDNN's. OpScope reads graphs as JSON, logs and errors "
                      "that hold them, plans, and shorthand such as 'conv x=8x32x16x16 w=64x32x3x3 | relu'");
    }
    if (auto skeleton = found.graphs.empty() ? paste::skeletonOf(clues.operations, clues.tag) : std::nullopt) {
        // Without a tag, nothing says that the dims in the text are those of the call that failed.
        if (!clues.tag.empty()) {
            paste::prefill(*skeleton, clues.literals);
        }
        skeleton->origin.failed = clues.showsFailure();
        found.graphs.push_back(std::move(*skeleton));
    }
    for (Graph& graph : found.graphs) {
        Origin& origin = graph.origin;
        origin.target = clues.setup.sm ? fmt::format("sm{}", *clues.setup.sm) : "";
        origin.cudnnVersion = clues.setup.cudnnVersion;
        // What the reader of the graph knows outweighs what the message suggests.
        if (!origin.failed) {
            origin.suspects.clear();
        } else if (origin.suspects.empty()) {
            origin.suspects = suspectsFor(clues);
        }
        if (!origin.language && clues.setup.frameworks.contains(paste::Framework::Pygraph)) {
            origin.language = Language::Pygraph;
        } else if (!origin.language && clues.setup.frameworks.contains(paste::Framework::PyTorch)) {
            origin.language = Language::PyTorch;
        }
    }
    input.document.graphs = std::move(found.graphs);
    input.warnings = std::move(found.warnings);
    for (const auto sm : input.format == Format::Imported ? clues.setup.otherSms : std::set<std::int64_t>()) {
        input.warnings.push_back(
            fmt::format("The text names an sm{} GPU too. The first that it names, sm{}, is taken for the graph's own.",
                        sm, *clues.setup.sm));
    }
    input.hasUnreadGraphs = !found.problems.empty();
    for (const auto& problem : found.problems) {
        input.warnings.push_back(fmt::format("A graph was not imported: {}.", problem));
    }
}

/// The file is a protobuf that starts with its format's version, and then the name of its maker, its domain or its
/// graph.
void refuseOnnx(std::string_view start)
{
    if (start.size() > 8 && start[0] == 0x08 && start[1] >= 3 && start[1] < 32 &&
        contains("\x12\x1A\x22\x28\x3A", start.substr(2, 1))) {
        throw Failure(Fault::Input, "it is an ONNX model, and the program that runs it decides which graphs cuDNN "
                                    "gets. Record those with `opscope record -o model.opscope -- python run_model.py`");
    }
}

paste::Paste scan(std::string_view text)
{
    paste::Scanner scanner;
    scanner.feed(text);
    return scanner.finish();
}

/// A graph takes the name of its first layer. A layer's first graph is its forward pass, and others say what they are.
void nameByLayers(std::vector<Graph>& graphs)
{
    std::map<std::string, std::string> forward;
    for (Graph& graph : graphs) {
        if (graph.origin.layers.empty() || graph.nodes.empty()) {
            continue;
        }
        const std::string& operation = graph.nodes.begin()->second.operation;
        for (const std::string& layer : graph.origin.layers) {
            forward.try_emplace(layer, operation);
        }
        const std::string& first = graph.origin.layers.front();
        const std::string pass = operation == "conv" ? "dgrad" : operation.substr(operation.rfind('_') + 1);
        graph.name = forward.at(first) == operation ? first : fmt::format("{}_{}", first, pass);
    }
}

void readText(const std::string& text, Input& input)
{
    if (trimmed(text).empty()) {
        throw Failure(Fault::Input, "it is empty");
    }
    // Searching a huge file of OpScope's own for other graphs would only put off the parser's error.
    if (text.size() > heldBytes && !ownKindOf(text).empty()) {
        isMeasured(text) ? readInParts(text, input) : readOwn(JsonView::parse(text), input);
        return;
    }
    std::string plain = text;
    paste::clean(plain);
    if (looksLikeShorthand(plain)) {
        input.format = Format::Imported;
        input.document.graphs.push_back(readShorthand(plain));
        return;
    }
    const auto whole = attempt([&] { return JsonView::parse(text); });
    if (whole && whole->isObject() && whole->find("opscope")) {
        readOwn(*whole, input);
        return;
    }
    if (whole && isFrontendGraph(*whole)) {
        input.format = Format::Imported;
        input.document.graphs.push_back(readFrontendGraph(*whole));
        return;
    }
    paste::Paste found = scan(text);
    if (found.graphs.empty() && text.size() < heldBytes) {
        if (auto graphs = scan(paste::unwrapped(text)).graphs; !graphs.empty()) {
            found.graphs = std::move(graphs);
            found.problems.clear();
        }
    }
    bool hasUnreadCalls = false;
    if (found.graphs.empty() && found.problems.empty()) {
        python::Reading code = python::readCode(text);
        for (Graph& graph : code.graphs) {
            graph.origin.failed = found.clues.showsFailure();
        }
        nameByLayers(code.graphs);
        found.graphs = std::move(code.graphs);
        hasUnreadCalls = !code.problems.empty();
        code.problems.insert(code.problems.end(), code.notes.begin(), code.notes.end());
        found.warnings.insert(found.warnings.end(), code.problems.begin(), code.problems.end());
        if (found.graphs.empty() && !code.problems.empty() && !found.clues.recognised()) {
            throw Failure(Fault::Input, code.problems.front());
        }
    }
    const bool nothingElse = found.graphs.empty() && !found.clues.recognised();
    const auto adopted = attempt([&] { adopt(std::move(found), input); });
    input.hasUnreadGraphs = input.hasUnreadGraphs || hasUnreadCalls;
    // For a file of JSON, the parser's own error has the line and the column.
    orThrow(!adopted && !whole && nothingElse && trimmed(text).starts_with('{') ? Result<>(fail(whole.error()))
                                                                                : adopted);
}

/// Each gets a name of its own, by which it can be chosen.
void nameGraphs(std::vector<Graph>& graphs, const std::string& origin)
{
    std::map<std::string, int> uses;
    for (const Graph& graph : graphs) {
        ++uses[graph.name];
    }
    for (std::size_t i = 0; i < graphs.size(); ++i) {
        std::string& name = graphs[i].name;
        const std::string first = graphs[i].nodes.empty() ? "graph" : graphs[i].nodes.begin()->second.operation;
        if (graphs.size() == 1 && name.empty()) {
            name = contains(origin, ".") ? std::filesystem::path(origin).stem().string() : first;
        } else if (name.empty() || uses.at(name) > 1) {
            name = fmt::format("{}_{}", name.empty() ? first : name, i + 1);
        }
    }
}

Result<Input> finished(const std::string& origin, const std::function<void(Input&)>& read)
{
    Input input;
    const auto done = attempt([&] {
        try {
            read(input);
        } catch (const std::bad_alloc&) {
            throw Failure(Fault::Input, "it needs more memory than there is");
        }
    });
    if (!done) {
        return fail(done.error().fault,
                    fmt::format("Cannot read {}{}: {}", origin, input.format == Format::Plan ? " as a plan" : "",
                                done.error().message));
    }
    if (input.format != Format::Document) {
        nameGraphs(input.document.graphs, origin);
    }
    for (std::size_t i = 0; i < input.runs.size(); ++i) {
        input.runs[i].problem.graph.name = input.document.graphs[i].name;
    }
    return input;
}

} // namespace

Input inputOf(recording::Recording recording)
{
    Input input{.format = Format::Imported,
                .document = {.graphs = std::move(recording.graphs)},
                .warnings = std::move(recording.warnings),
                .hasUnreadGraphs = !recording.problems.empty()};
    recording.problems.resize(std::min<std::size_t>(recording.problems.size(), 20));
    for (const auto& problem : recording.problems) {
        input.warnings.push_back(fmt::format("A graph was not recorded: {}.", problem));
    }
    nameByLayers(input.document.graphs);
    nameGraphs(input.document.graphs, "");
    return input;
}

std::vector<Problem> Input::problems() const
{
    std::vector<Problem> all;
    all.reserve(document.graphs.size());
    for (const auto& graph : document.graphs) {
        all.push_back({graph, document.dimensions});
    }
    return all;
}

Document Input::editable() const
{
    Document result = document;
    if (format != Format::Document) {
        std::ranges::transform(result.graphs, result.graphs.begin(), simplified);
    }
    return result;
}

void Input::chooseFrontend(const Version& release)
{
    for (Graph& graph : document.graphs) {
        graph.origin.frontend = release;
    }
    for (StoredRun& run : runs) {
        run.problem.graph.origin.frontend = release;
    }
    if (plan) {
        plan->graph.origin.frontend = release;
    }
}

Result<Input> readInput(std::string content, const std::string& origin)
{
    return finished(origin, [&](Input& input) {
        refuseOnnx(content);
        if (looksLikePlan(content)) {
            input.format = Format::Plan;
            input.plan = readPlan(std::move(content));
            input.document.graphs.push_back(input.plan->graph);
        } else {
            readText(TextDecoder().decode(content), input);
        }
    });
}

Result<Input> loadInput(const std::filesystem::path& path, const std::stop_token& stop)
{
    std::error_code ignored;
    if (!exists(path, ignored) && looksLikeShorthand(path.string())) {
        return readInput(path.string(), "the argument");
    }
    if (!exists(path, ignored) && path.string().starts_with(examplePrefix)) {
        const std::string name = path.string().substr(examplePrefix.size());
        if (const auto saved = std::ranges::find(savedSweeps(), name, &SavedSweep::name);
            saved != savedSweeps().end()) {
            return readInput(std::string(saved->content), name);
        }
        return loadExample(name).map([](Document example) { return Input{.document = std::move(example)}; });
    }
    const std::string origin = path == "-" ? "standard input" : path.string();
    if (is_directory(path, ignored) && recording::isRecording(path)) {
        return finished(origin, [&](Input& input) {
            input = inputOf(recording::load(path));
            if (input.document.graphs.empty()) {
                throw Failure(Fault::Input, "the recording has no graph. " + join(input.warnings, " "));
            }
        });
    }
    if (file_size(path, ignored) > heldBytes && !ignored && isMeasured(readStart(path, 4096))) {
        return finished(origin, [&](Input& input) { readInParts(orThrow(readFile(path, maxResultsBytes)), input); });
    }
    std::string held;
    TextDecoder decoder;
    std::optional<paste::Scanner> scanner;
    const auto take = [&](std::string_view piece) {
        if (stop.stop_requested()) {
            throw Failure(Fault::Cancelled, "cancelled");
        }
        if (scanner) {
            scanner->feed(decoder.decode(piece));
            return;
        }
        if (held.empty()) {
            refuseOnnx(piece);
        }
        held += piece;
        if (held.size() > maxFileBytes) {
            throw Failure(Fault::Input, "it is over the limit of " + formatBytes(maxFileBytes));
        }
        if (held.size() > heldBytes && !looksLikePlan(held) && ownKindOf(held).empty()) {
            scanner.emplace().feed(decoder.decode(std::exchange(held, {})));
        }
    };
    const auto takeOrSay = [&](std::string_view piece) {
        if (const auto taken = attempt([&] { take(piece); }); !taken) {
            throw Failure(taken.error().fault, fmt::format("Cannot read {}: {}", origin, taken.error().message));
        }
    };
    if (const auto read = readPieces(path, takeOrSay); !read) {
        return fail(read.error());
    }
    return scanner ? finished(origin, [&](Input& input) { adopt(scanner->finish(), input); })
                   : readInput(std::move(held), origin);
}

} // namespace opscope
