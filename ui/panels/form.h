#pragma once

#include "core/base/result.h"

#include <QWidget>

#include <functional>

class QFormLayout;
class QLabel;

namespace opscope::ui {

/// Rows of fields that read their values through functions, and so can be refreshed without losing the focus.
class Form : public QWidget {
    Q_OBJECT
public:
    struct Label {
        QString name; ///< The field's object name.
        QString title;
        QString help;
    };
    using Text = std::function<std::string()>;

    Form();

    void addHeading(const QString& title, const QString& help = {});
    /// `inferred` is shown greyed while the field is empty. An error from `set` is shown under the field.
    void addText(const Label& label, Text get, Text inferred, std::function<Result<>(const std::string&)> set);
    /// With `inferred`, there is a first choice that leaves the value open; `get` and `set` spell it as empty text.
    void addChoice(const Label& label, const std::vector<std::string>& choices, Text get, Text inferred,
                   std::function<void(const std::string&)> set);
    void addFlag(const Label& label, std::function<bool()> get, std::function<void(bool)> set);

    void refresh();

private:
    void addRow(const Label& label, QWidget* field, std::function<void()> refresh);

    QFormLayout* m_layout;
    std::vector<std::function<void()>> m_refreshers;
};

} // namespace opscope::ui
