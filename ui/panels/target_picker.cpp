#include "ui/panels/target_picker.h"

#include "ui/strings.h"

#include <QFileDialog>

namespace opscope::ui {

TargetPicker::TargetPicker(Inquiry& inquiry) : m_inquiry(inquiry)
{
    setObjectName("target");
    setAccessibleName(tr("Target"));
    setSizeAdjustPolicy(AdjustToContents);
    setMaxVisibleItems(24);
    connect(this, &QComboBox::activated, this, &TargetPicker::choose);
    connect(&inquiry, &Inquiry::machineFound, this, &TargetPicker::fill);
    connect(&inquiry, &Inquiry::updated, this, [this] {
        if (m_targets.at(currentData().toUInt()) != m_inquiry.target()) {
            fill();
        }
    });
    fill();
}

void TargetPicker::fill()
{
    clear();
    m_targets.clear();
    const auto add = [&](const Target& target, const std::string& device, const QString& help) {
        addItem(qs(device.empty() ? target.name : target.name + " · " + device), static_cast<uint>(m_targets.size()));
        setItemData(count() - 1, plainTip(help), Qt::ToolTipRole);
        m_targets.push_back(target);
        if (target == m_inquiry.target()) {
            setCurrentIndex(count() - 1);
        }
    };
    for (int ordinal = 0; m_inquiry.hasGpu() && ordinal < std::ssize(m_inquiry.machine()->gpus); ++ordinal) {
        add(gpuTarget(ordinal), m_inquiry.machine()->gpus[ordinal].name, tr("On this machine."));
    }
    for (const auto& entry : builtInTargets()) {
        add(entry.target, entry.device + (entry.derived ? " (derived)" : ""),
            entry.derived ? tr("A description made from the card's nominal figures. No GPU is used.")
                          : tr("A description captured from the card. No GPU is used."));
    }
    if (std::ranges::count(m_targets, m_inquiry.target()) == 0) {
        add(m_inquiry.target(), "", {});
    }
    addItem(tr("Device description file…"));
}

void TargetPicker::choose(int index)
{
    if (itemData(index).isValid()) {
        m_inquiry.setTarget(m_targets.at(itemData(index).toUInt()));
        return;
    }
    const QString path = QFileDialog::getOpenFileName(this, tr("Open a device description"));
    if (const auto target = resolveTarget(path.toStdString())) {
        m_inquiry.setTarget(*target);
    } else if (!path.isEmpty()) {
        emit failed(qs(target.error().message));
    }
    fill();
}

} // namespace opscope::ui
