#include "core/formats/paste/backend_log.h"

#include "core/base/text.h"
#include "core/formats/paste/backend_graph.h"
#include "core/formats/paste/snippets.h"

namespace opscope::paste {

void BackendLog::feed(std::string_view line)
{
    constexpr std::size_t longestTree = 1 << 20;
    if (line.starts_with("I! ")) {
        finish();
        m_function = wordAfter(line, "function ");
        // The legacy API has no graph: the call's arguments are the one operation's.
        static const std::map<std::string, std::string> legacy{{"cudnnConvolutionForward", "FORWARD"},
                                                               {"cudnnConvolutionBackwardData", "BACKWARD_DATA"},
                                                               {"cudnnConvolutionBackwardFilter", "BACKWARD_FILTER"}};
        if (legacy.contains(m_function)) {
            m_tree = "operation: type=CUDNN_BACKEND_OPERATION_CONVOLUTION_" + legacy.at(m_function) + "_DESCRIPTOR:\n";
            m_treeIndent = 1;
        }
        return;
    }
    if (!line.starts_with("i! ")) {
        return;
    }
    line.remove_prefix(2);
    const auto indent = line.find_first_not_of(' ');
    if (m_treeIndent && indent > *m_treeIndent) {
        if (!contains(line, "addr=") && m_tree.size() < longestTree) {
            (m_tree += line.substr(*m_treeIndent)) += '\n';
        }
        return;
    }
    finish();
    if (const auto json = after(line, "\"operationGraph\":")) {
        m_hasJson = true;
        // Each config that is tried repeats the graph, with other keys after it.
        const auto end = json->find("]}", json->find("\"nodes\""));
        const auto graph = json->substr(0, end == std::string_view::npos ? end : end + 2);
        m_harvest.add(
            graph, [&] { return std::vector{readBackendJson(graph)}; },
            contains(m_function, "GraphVisualize") ? Harvest::Mention::Made : Harvest::Mention::Passing);
    } else if (contains(line, "type=CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:") &&
               (!m_hasJson || m_function == "cudnnBackendExecute")) {
        m_treeIndent = indent;
    }
}

void BackendLog::finish()
{
    if (!m_tree.empty()) {
        const bool runs = m_function == "cudnnBackendExecute" || m_function.starts_with("cudnnConvolution");
        const auto read = [this] {
            auto graph = readBackendTree(m_tree);
            return graph ? std::vector{std::move(*graph)} : std::vector<Graph>();
        };
        m_harvest.add(m_tree, read, runs ? Harvest::Mention::Run : Harvest::Mention::Passing);
    }
    m_tree.clear();
    m_treeIndent.reset();
}

} // namespace opscope::paste
