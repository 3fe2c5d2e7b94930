#pragma once

#include "core/graph/catalogue.h"
#include "ui/editor/editor_document.h"
#include "ui/panels/form.h"

#include <QScrollArea>

namespace opscope::ui {

/// The properties of the selected node or input, or else of the graph.
class Inspector : public QScrollArea {
    Q_OBJECT
public:
    explicit Inspector(EditorDocument& document);
    ~Inspector() override;

    /// 0 shows the graph's own.
    void inspect(Id id);
    void focusDims();
    /// Applies what has been typed and not yet confirmed.
    void commit();

private:
    /// What the form's rows depend on.
    struct Subject {
        Id id = 0;
        std::string operation;
        Ports outputs;
        bool operator==(const Subject&) const = default;
    };

    void sync();
    void addGraphFields();
    void addNodeFields(Id id);
    void addAttributeField(Id id, const AttributeSpec& spec);
    void addTensorFields(Id id, bool isInput);
    /// Does nothing for a form that has been replaced, whose fields still report as they lose the focus.
    std::function<void(const std::function<void(Graph&)>&)> editor(const QString& field);

    EditorDocument& m_document;
    Id m_wanted = 0;
    std::optional<Subject> m_subject;
    Form* m_form = nullptr;
};

} // namespace opscope::ui
