#pragma once

#include <QListWidget>

namespace opscope::ui {

struct GalleryItem {
    QString title;
    QString group;
    QString path; ///< For MainWindow::open().
    QString note;
    bool isSweep = false;
};

/// The built-in examples, the saved run and the saved sweeps.
const std::vector<GalleryItem>& galleryItems();

/// Those as cards, each with a sketch of its graph.
class Gallery : public QListWidget {
    Q_OBJECT
public:
    Gallery();

    /// With words, those that match in any group. Else those of the group, or all for none.
    void showOnly(const QString& group, const QString& words);
    void chooseCurrent();

signals:
    void chosen(const QString& path);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
};

} // namespace opscope::ui
