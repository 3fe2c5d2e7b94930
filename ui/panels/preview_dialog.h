#pragma once

#include "core/explain/explain.h"

#include <QDialog>

namespace opscope::ui {

/// Shows the graphs that a repair would leave. It is accepted to apply the repair, and deletes itself.
class PreviewDialog : public QDialog {
    Q_OBJECT
public:
    PreviewDialog(const Fix& fix, const NamedDimensions& dimensions, QWidget* parent);
};

} // namespace opscope::ui
