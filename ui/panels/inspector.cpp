#include "ui/panels/inspector.h"

#include "core/base/text.h"
#include "core/graph/edit.h"
#include "ui/strings.h"

#include <QLineEdit>

namespace opscope::ui {
namespace {

std::vector<std::string> typeNames()
{
    std::vector<std::string> names;
    for (const auto& entry : dataTypes()) {
        names.emplace_back(entry.name);
    }
    return names;
}

/// Empty text is no value.
template <typename T>
Result<std::optional<T>> parseOptional(const std::string& text)
{
    if (trimmed(text).empty()) {
        return std::nullopt;
    }
    constexpr bool whole = std::is_integral_v<T>;
    return parseAttribute({.kind = whole ? AttributeKind::Integer : AttributeKind::Number}, text)
        .map([](const Attribute& value) { return std::optional(std::get<T>(value)); });
}

} // namespace

Inspector::Inspector(EditorDocument& document) : m_document(document)
{
    setObjectName("inspector");
    setWidgetResizable(true);
    setFrameShape(NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumWidth(250);
    connect(&document, &EditorDocument::graphReplaced, this, [this] {
        m_form = nullptr;
        m_subject.reset();
        m_wanted = 0;
    });
    connect(&document, &EditorDocument::changed, this, &Inspector::sync);
    sync();
}

Inspector::~Inspector()
{
    m_form = nullptr;
    delete takeWidget();
}

void Inspector::inspect(Id id)
{
    m_wanted = id;
    sync();
}

void Inspector::focusDims()
{
    if (auto* field = m_form->findChild<QLineEdit*>("dims")) {
        field->setFocus();
    }
}

void Inspector::commit()
{
    if (auto* field = qobject_cast<QLineEdit*>(focusWidget()); field && field->hasFocus()) {
        emit field->editingFinished();
    }
}

void Inspector::sync()
{
    const Graph& graph = m_document.graph();
    Subject subject{.id = graph.nodes.contains(m_wanted) || graph.tensors.contains(m_wanted) ? m_wanted : 0};
    if (graph.nodes.contains(subject.id)) {
        subject.operation = graph.nodes.at(subject.id).operation;
        subject.outputs = graph.nodes.at(subject.id).outputs;
    }
    if (subject == m_subject) {
        m_form->refresh();
        return;
    }
    m_subject = subject;
    m_form = new Form;
    if (subject.id == 0) {
        addGraphFields();
    } else if (subject.operation.empty()) {
        m_form->addHeading(tr("Input tensor"));
        addTensorFields(subject.id, true);
    } else {
        addNodeFields(subject.id);
    }
    if (QWidget* old = takeWidget()) {
        old->deleteLater(); // One of its fields may be in the middle of the signal that led here.
    }
    setWidget(m_form);
}

std::function<void(const std::function<void(Graph&)>&)> Inspector::editor(const QString& field)
{
    return [this, form = m_form, field](const std::function<void(Graph&)>& change) {
        if (form == m_form) {
            m_document.edit(tr("Change %1").arg(field.toLower()), change);
        }
    };
}

void Inspector::addGraphFields()
{
    m_form->addHeading(tr("Graph"), tr("Select a box to see its own properties."));
    m_form->addText(
        {"name", tr("Name")}, [this] { return m_document.graph().name; }, {},
        [apply = editor(tr("Name"))](const std::string& text) {
            apply([&](Graph& graph) { graph.name = text; });
            return Result<>();
        });
    const auto addType = [this](const Form::Label& label, DataType Graph::* member) {
        m_form->addChoice(
            label, typeNames(), [this, member] { return name(m_document.graph().*member); }, {},
            [member, apply = editor(label.title)](const std::string& text) {
                apply([&](Graph& graph) { graph.*member = findDataType(text).value(); });
            });
    };
    addType({"ioType", tr("I/O type"), tr("For stored tensors that have no type of their own.")}, &Graph::ioType);
    addType({"intermediateType", tr("Intermediate"), tr("For virtual tensors that have no type of their own.")},
            &Graph::intermediateType);
    addType({"computeType", tr("Compute"), tr("For operations that have no type of their own.")}, &Graph::computeType);
    m_form->addText(
        {"dimensions", tr("Named dims"), tr("Names that dims and strides can use, as in 3*heads.")},
        [this] { return formatDimensions(m_document.document().dimensions); }, [] { return "batch=8, heads=12"; },
        [this, form = m_form](const std::string& text) {
            return parseDimensions(text).map([&](const NamedDimensions& dimensions) {
                if (form == m_form) {
                    m_document.setDimensions(dimensions);
                }
            });
        });
}

void Inspector::addNodeFields(Id id)
{
    const auto node = [this, id]() -> const Node& { return m_document.graph().nodes.at(id); };
    const Operation& operation = operationOf(node());
    m_form->addHeading(qs(operation.title), qs(operation.help));
    m_form->addText(
        {"nodeName", tr("Name")}, [node] { return node().name; }, {},
        [id, apply = editor(tr("Name"))](const std::string& text) {
            apply([&](Graph& graph) { graph.nodes.at(id).name = text; });
            return Result<>();
        });
    for (const auto& spec : operation.attributes) {
        addAttributeField(id, spec);
    }
    m_form->addChoice(
        {"computeType", tr("Compute")}, typeNames(),
        [node] { return node().computeType ? name(*node().computeType) : ""; },
        [this] { return name(m_document.graph().computeType); },
        [id, apply = editor(tr("Compute type"))](const std::string& text) {
            apply([&](Graph& graph) { graph.nodes.at(id).computeType = findDataType(text); });
        });
    for (const auto& port : operation.outputs) {
        if (node().outputs.contains(port.name)) {
            m_form->addHeading(qs(port.name + ": " + port.help));
            addTensorFields(node().outputs.at(port.name), false);
        }
    }
}

void Inspector::addAttributeField(Id id, const AttributeSpec& spec)
{
    const Form::Label label{qs(spec.name), qs(spec.title), qs(spec.help)};
    const auto node = [this, id]() -> const Node& { return m_document.graph().nodes.at(id); };
    const auto set = [id, &spec, apply = editor(label.title)](const Attribute& value) {
        apply([&](Graph& graph) { edit::changeAttribute(graph, id, spec.name, value); });
    };
    const auto text = [node, &spec] { return formatAttribute(attributeValue(node(), spec.name)); };
    if (spec.kind == AttributeKind::Flag) {
        m_form->addFlag(label, [node, &spec] { return flag(node(), spec.name); }, set);
    } else if (spec.kind == AttributeKind::Choice) {
        m_form->addChoice(label, spec.choices, text, {}, set);
    } else {
        m_form->addText(
            label, [node, text, &spec] { return node().attributes.contains(spec.name) ? text() : ""; },
            [&spec] { return formatAttribute(spec.fallback); },
            [set, &spec](const std::string& typed) { return parseAttribute(spec, typed).map(set); });
    }
}

void Inspector::addTensorFields(Id id, bool isInput)
{
    const auto tensor = [this, id]() -> const Tensor& { return m_document.graph().tensors.at(id); };
    const auto inferred = [this, id](std::string (*describe)(const TensorFacts&)) {
        return [this, id, describe] {
            const auto& known = m_document.analysis().tensors;
            return known.contains(id) ? describe(known.at(id)) : "";
        };
    };
    // Makes a field's setter from the way in which its text is parsed, and the member that takes the value.
    const auto setter = [this, id](const QString& title, auto Tensor::* member, auto parse) {
        return [id, member, parse, apply = editor(title)](const std::string& text) -> Result<> {
            return parse(text).map([&](const auto& value) {
                apply([&](Graph& graph) {
                    graph.tensors.at(id).*member = value;
                    graph.tensors.at(id).guessed = false;
                });
            });
        };
    };

    m_form->addText(
        {"name", tr("Name")}, [tensor] { return tensor().name; }, {},
        setter(tr("Name"), &Tensor::name, [](const std::string& text) { return Result<std::string>(text); }));
    m_form->addText(
        {"dims", tr("Dims"), tr("In cuDNN's order, N C H W, whatever the layout. Such as 8x32x16x16.")},
        [tensor] { return formatExtents(tensor().dims); },
        inferred([](const TensorFacts& facts) { return join(facts.dims, ", "); }),
        setter(tr("Dims"), &Tensor::dims, parseExtents));
    m_form->addChoice(
        {"type", tr("Type")}, typeNames(), [tensor] { return tensor().type ? name(*tensor().type) : ""; },
        inferred([](const TensorFacts& facts) { return name(facts.type); }),
        [id, apply = editor(tr("Type"))](const std::string& text) {
            apply([&](Graph& graph) { graph.tensors.at(id).type = findDataType(text); });
        });
    m_form->addChoice(
        {"layout", tr("Layout"), tr("The order in memory. Choosing one clears the strides.")}, layouts.names(),
        [tensor] { return tensor().layout && tensor().strides.empty() ? layouts.name(*tensor().layout) : ""; },
        inferred([](const TensorFacts& facts) { return describeLayout(facts.dims, facts.strides); }),
        [id, apply = editor(tr("Layout"))](const std::string& text) {
            apply([&](Graph& graph) {
                graph.tensors.at(id).layout = layouts.find(text);
                graph.tensors.at(id).strides.clear();
            });
        });
    m_form->addText(
        {"strides", tr("Strides"), tr("In elements. They take precedence over the layout.")},
        [tensor] { return formatExtents(tensor().strides); },
        inferred([](const TensorFacts& facts) { return join(facts.strides, ", "); }),
        setter(tr("Strides"), &Tensor::strides, parseExtents));
    m_form->addChoice(
        {"storage", tr("Storage"), tr("A virtual tensor lives only between two operations.")}, storages.names(),
        [tensor] { return tensor().storage ? storages.name(*tensor().storage) : ""; },
        inferred([](const TensorFacts& facts) { return storages.name(facts.storage); }),
        [id, apply = editor(tr("Storage"))](const std::string& text) {
            apply([&](Graph& graph) { graph.tensors.at(id).storage = storages.find(text); });
        });
    if (isInput) {
        m_form->addText(
            {"value", tr("Constant"), tr("Makes this a scalar whose value is part of the graph.")},
            [tensor] { return tensor().value ? formatNumber(*tensor().value) : ""; }, {},
            setter(tr("Constant"), &Tensor::value, parseOptional<double>));
    }
    m_form->addText(
        {"uid", tr("Uid"), tr("The number by which a program binds its buffer.")},
        [tensor] { return tensor().uid ? std::to_string(*tensor().uid) : ""; },
        inferred([](const TensorFacts& facts) { return std::to_string(facts.uid); }),
        setter(tr("Uid"), &Tensor::uid, parseOptional<std::int64_t>));
    m_form->addText(
        {"alignment", tr("Alignment"), tr("Of the buffer's address, in bytes.")},
        [tensor] { return tensor().alignment == defaultAlignment ? "" : std::to_string(tensor().alignment); },
        [] { return std::to_string(defaultAlignment); },
        setter(tr("Alignment"), &Tensor::alignment, [](const std::string& text) {
            return parseOptional<std::int64_t>(text).map([](auto value) { return value.value_or(defaultAlignment); });
        }));
}

} // namespace opscope::ui
