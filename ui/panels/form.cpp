#include "ui/panels/form.h"

#include "ui/strings.h"
#include "ui/theme.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QWheelEvent>

namespace opscope::ui {
namespace {

/// Scrolling the panel must not change the values that pass under the cursor.
class SteadyComboBox : public QComboBox {
protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

} // namespace

Form::Form() : m_layout(new QFormLayout(this))
{
    m_layout->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
    m_layout->setVerticalSpacing(4);
}

void Form::addHeading(const QString& title, const QString& help)
{
    QLabel* heading = plainLabel(title);
    QFont bold = font();
    bold.setBold(true);
    heading->setFont(bold);
    heading->setContentsMargins(0, m_layout->rowCount() > 0 ? 10 : 0, 0, 0);
    m_layout->addRow(heading);
    if (!help.isEmpty()) {
        QLabel* note = plainLabel(help);
        note->setForegroundRole(QPalette::PlaceholderText);
        note->setContentsMargins(0, 0, 0, 4);
        m_layout->addRow(note);
    }
}

void Form::addRow(const Label& label, QWidget* field, std::function<void()> refresh)
{
    field->setObjectName(label.name);
    field->setToolTip(plainTip(label.help));
    m_layout->addRow(label.title, field);
    refresh();
    m_refreshers.push_back(std::move(refresh));
}

void Form::addText(const Label& label, Text get, Text inferred, std::function<Result<>(const std::string&)> set)
{
    auto* field = new QLineEdit;
    QLabel* problem = plainLabel();
    addRow(label, field, [field, problem, get = std::move(get), inferred = std::move(inferred)] {
        if (!field->isModified() || !field->hasFocus()) {
            field->setText(qs(get()));
            field->setCursorPosition(field->hasFocus() ? static_cast<int>(field->text().size()) : 0);
            problem->hide();
        }
        field->setPlaceholderText(inferred ? qs(inferred()) : QString());
    });
    problem->setObjectName(label.name + "Problem");
    m_layout->addRow(problem);
    problem->hide();
    connect(field, &QLineEdit::editingFinished, this, [field, problem, set = std::move(set)] {
        if (!field->isModified()) {
            return;
        }
        field->setModified(false);
        const auto result = set(field->text().toStdString());
        field->setModified(!result);
        problem->setText(result ? QString() : qs(result.error().message));
        problem->setStyleSheet("color: " + Theme::current().bad.name());
        problem->setVisible(!result);
    });
}

void Form::addChoice(const Label& label, const std::vector<std::string>& choices, Text get, Text inferred,
                     std::function<void(const std::string&)> set)
{
    auto* field = new SteadyComboBox;
    field->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    if (inferred) {
        field->addItem(QString(), QString(""));
    }
    for (const auto& choice : choices) {
        field->addItem(qs(choice), qs(choice));
    }
    addRow(label, field, [field, get = std::move(get), inferred = std::move(inferred)] {
        if (inferred) {
            const QString value = get().empty() ? qs(inferred()) : QString();
            field->setItemText(0, value.isEmpty() ? tr("auto") : tr("auto (%1)").arg(value));
        }
        field->setCurrentIndex(std::max(0, field->findData(qs(get()))));
    });
    connect(field, &QComboBox::activated, this,
            [field, set = std::move(set)] { set(field->currentData().toString().toStdString()); });
}

void Form::addFlag(const Label& label, std::function<bool()> get, std::function<void(bool)> set)
{
    auto* field = new QCheckBox;
    addRow(label, field, [field, get = std::move(get)] { field->setChecked(get()); });
    connect(field, &QCheckBox::clicked, this, std::move(set));
}

void Form::refresh()
{
    for (const auto& refresher : m_refreshers) {
        refresher();
    }
}

} // namespace opscope::ui
