#include "core/formats/input.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/frontend_json.h"
#include "core/formats/results.h"

#include <fmt/format.h>

#include <iconv.h>

#include <algorithm>
#include <set>

namespace opscope {
namespace {

std::string fromUtf16(std::string bytes, const char* encoding)
{
    const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", encoding), iconv_close);
    std::string text(bytes.size() * 2, '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t inLeft = bytes.size();
    std::size_t outLeft = text.size();
    if (iconv(converter.get(), &in, &inLeft, &out, &outLeft) == static_cast<std::size_t>(-1)) {
        throw Failure(Fault::Input,
                      fmt::format("it starts as UTF-16, but breaks off at byte {}", bytes.size() - inLeft));
    }
    text.resize(text.size() - outLeft);
    return text;
}

/// Web pages and chat programs turn indentation into no-break spaces, which JSON does not take between values.
void replaceNoBreakSpaces(std::string& text)
{
    bool quoted = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (quoted && text[i] == '\\') {
            ++i;
        } else if (text[i] == '"' || text[i] == '\n') {
            quoted = text[i] == '"' && !quoted;
        } else if (!quoted && text.compare(i, 2, "\xC2\xA0") == 0) {
            text[i] = text[i + 1] = ' ';
        }
    }
}

/// One past the brace that closes the one at `start`, or the end of the text if none does.
std::size_t endOfObject(std::string_view text, std::size_t start)
{
    std::size_t depth = 0;
    bool quoted = false;
    for (std::size_t i = start; i < text.size(); ++i) {
        if (quoted && text[i] == '\\') {
            ++i;
        } else if (text[i] == '"') {
            quoted = !quoted;
        } else if (!quoted && text[i] == '{') {
            ++depth;
        } else if (!quoted && text[i] == '}' && --depth == 0) {
            return i + 1;
        }
    }
    return text.size();
}

/// Where the next object starts whose first key is one that a graph, a document or results have at the top.
std::size_t nextCandidate(std::string_view text, std::size_t from)
{
    constexpr std::array keys{"\"context\"", "\"json_version\"", "\"nodes\"",      "\"tensors\"", "\"cudnn_",
                              "\"opscope\"", "\"version\"",      "\"dimensions\"", "\"graphs\"",  "\"runs\""};
    for (from = text.find('{', from); from != std::string_view::npos; from = text.find('{', from + 1)) {
        const auto rest = text.substr(std::min(text.find_first_not_of(" \t\r\n", from + 1), text.size()));
        if (std::ranges::any_of(keys, [&](const char* key) { return rest.starts_with(key); })) {
            break;
        }
    }
    return from;
}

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

/// False for JSON of no format that OpScope knows.
bool readObject(const JsonView& json, Input& input)
{
    if (isFrontendGraph(json)) {
        input.format = Format::FrontendJson;
        input.document.graphs.push_back(readFrontendGraph(json, input.warnings));
        return true;
    }
    const auto kind = json.isObject() ? json.find("opscope") : std::nullopt;
    if (!kind) {
        return false;
    }
    if (!input.document.graphs.empty()) {
        json.reject("a second file starts here; open one at a time");
    }
    if (kind->text() == "document") {
        input.document = readDocument(json);
    } else if (kind->text() == "results") {
        input.format = Format::Results;
        input.runs = readResults(json);
        for (const auto& run : input.runs) {
            input.document.graphs.push_back(withDimsAsNumbers(run.problem));
        }
    } else {
        kind->rejectAsNoneOf({"document", "results"});
    }
    return true;
}

/// Finds graphs among other text, such as a log or a message with a code block.
void readEmbedded(std::string_view text, Input& input)
{
    std::set<std::string_view> seen;
    for (auto start = nextCandidate(text, 0); start != std::string_view::npos;) {
        const auto end = endOfObject(text, start);
        const auto object = text.substr(start, end - start);
        const bool promising =
            contains(object, "\"opscope\"") || contains(object, "\"context\"") || contains(object, "\"json_version\"");
        if (promising && seen.insert(object).second) {
            const auto read = attempt([&] { readObject(JsonView::parse(object), input); });
            if (!read) {
                const auto line = 1 + std::ranges::count(text.substr(0, start), '\n');
                const std::string place = line == 1 ? "" : fmt::format("in the JSON that starts on line {}: ", line);
                throw Failure(Fault::Input, place + read.error().message);
            }
        }
        start = nextCandidate(text, end);
    }
}

void readText(std::string text, Input& input)
{
    replaceNoBreakSpaces(text);
    if (trimmed(text).empty()) {
        throw Failure(Fault::Input, "it is empty");
    }
    const auto whole = attempt([&] { return JsonView::parse(text); });
    if (!whole || !readObject(*whole, input)) {
        readEmbedded(text, input);
    }
    if (!input.document.graphs.empty()) {
        return;
    }
    if (!whole && trimmed(text).starts_with('{')) {
        orThrow(whole);
    }
    throw Failure(Fault::Input, "no graph was found. OpScope reads its own documents and results, cudnn-frontend's "
                                "JSON (by itself or within a log) and its serialized plans");
}

} // namespace

std::string decodeText(std::string content)
{
    const bool markedLittle = content.starts_with("\xFF\xFE");
    const bool markedBig = content.starts_with("\xFE\xFF");
    if (markedLittle || (content.size() >= 4 && content[0] != 0 && content[1] == 0 && content[3] == 0)) {
        content = fromUtf16(std::move(content), "UTF-16LE");
    } else if (markedBig || (content.size() >= 4 && content[0] == 0 && content[1] != 0 && content[2] == 0)) {
        content = fromUtf16(std::move(content), "UTF-16BE");
    }
    return content.starts_with("\xEF\xBB\xBF") ? content.substr(3) : content;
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

Result<Input> readInput(std::string content, const std::string& origin)
{
    Input input;
    const auto read = attempt([&] {
        if (content.size() > maxFileBytes) {
            throw Failure(Fault::Input, "it is over the limit of " + formatBytes(maxFileBytes));
        }
        if (looksLikePlan(content)) {
            input.format = Format::Plan;
            input.plan = readPlan(std::move(content), input.warnings);
            input.document.graphs.push_back(input.plan->graph);
        } else {
            readText(decodeText(std::move(content)), input);
        }
    });
    if (!read) {
        const char* kind = input.format == Format::Plan ? " as a plan" : "";
        return fail(Fault::Input, fmt::format("Cannot read {}{}: {}", origin, kind, read.error().message));
    }
    auto& graphs = input.document.graphs;
    for (std::size_t i = 0; i < graphs.size(); ++i) {
        if (graphs[i].name.empty() && input.format != Format::Document) {
            graphs[i].name =
                std::filesystem::path(origin).stem().string() + (graphs.size() > 1 ? fmt::format("_{}", i + 1) : "");
        }
    }
    return input;
}

Result<Input> loadInput(const std::filesystem::path& path)
{
    return readFile(path).and_then([&](std::string content) {
        return readInput(std::move(content), path == "-" ? "standard input" : path.string());
    });
}

} // namespace opscope
