#pragma once

#include "ui/inquiry.h"

#include <QComboBox>

namespace opscope::ui {

/// The machine's GPUs, the built-in targets, and device descriptions that the user has opened.
class TargetPicker : public QComboBox {
    Q_OBJECT
public:
    explicit TargetPicker(Inquiry& inquiry);

signals:
    void failed(const QString& message);

private:
    void fill();
    void choose(int index);

    Inquiry& m_inquiry;
    std::vector<Target> m_targets;
};

} // namespace opscope::ui
