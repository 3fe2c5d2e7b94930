#pragma once

#include "core/graph/graph.h"

namespace opscope {

class NodeScope;

struct PortSpec {
    std::string name; ///< cudnn-frontend's.
    std::string help;
    bool optional = false; ///< Inputs only.
    /// Whether the node has this port, given its settings. Null means always.
    bool (*present)(const Node&) = nullptr;
    /// For a scalar input: the value that a new one starts with, and that is passed when the graph gives none.
    std::optional<double> scalar;
    std::optional<DataType> type; ///< For a new input, where cuDNN does not take the graph's own.
};

enum class AttributeKind { Flag, Integer, Number, List, Choice };

struct AttributeSpec {
    std::string name; ///< cudnn-frontend's, unless the frontend's reader says otherwise.
    std::string title;
    std::string help;
    AttributeKind kind = AttributeKind::Flag;
    Attribute fallback;
    std::vector<std::string> choices;
};

/// All that OpScope knows of one operation, bar its lowering to a library.
struct Operation {
    std::string id;
    std::string title;
    std::string category;
    std::string help;
    std::string frontendTag;
    std::string frontendMode; ///< Tells apart the operations that share the tag POINTWISE.
    std::vector<PortSpec> inputs;
    std::vector<PortSpec> outputs;
    std::vector<AttributeSpec> attributes;
    /// For inputs with neither strides nor a layout. If empty: channels-last from rank 4 up, else row-major.
    std::optional<Layout> inputLayout;
    /// Checks the inputs, gives each output its shape and states the cost.
    void (*infer)(NodeScope&) = nullptr;

    [[nodiscard]] const PortSpec* input(std::string_view name) const;
    [[nodiscard]] const PortSpec* output(std::string_view name) const;
    [[nodiscard]] const AttributeSpec* attribute(std::string_view name) const;
};

const std::vector<Operation>& catalogue();
const Operation* findOperation(std::string_view id);
/// Readers and edits admit only known operations, so every node has one.
const Operation& operationOf(const Node& node);

inline bool isPointwise(const Node& node)
{
    return !operationOf(node).frontendMode.empty();
}

/// Those of the given ports that the node has as it is set now.
std::vector<const PortSpec*> presentPorts(const std::vector<PortSpec>& ports, const Node& node);

/// The node's own setting, or else the catalogue's default.
const Attribute& attributeValue(const Node& node, const std::string& name);
/// Keeps only what differs from the default, so that equal nodes compare equal.
void setAttribute(Node& node, const std::string& name, Attribute value);

template <typename T>
std::optional<T> attribute(const Node& node, const std::string& name)
{
    const T* value = std::get_if<T>(&attributeValue(node, name));
    return value ? std::optional<T>(*value) : std::nullopt;
}

inline bool flag(const Node& node, const std::string& name)
{
    return attribute<bool>(node, name).value_or(false);
}

/// A setting with one value for each axis; a single value stands for all of them.
Shape perAxis(const Node& node, const std::string& name, std::size_t axes);

/// Typed text to a value and back. Empty text is the default.
Result<Attribute> parseAttribute(const AttributeSpec& spec, std::string_view text);
std::string formatAttribute(const Attribute& value);

} // namespace opscope
