#include "core/client/builders.h"

#include <algorithm>

namespace opscope {

Builders::Builders(std::span<Worker* const> workers, protocol::Request request, bool warmUp)
    : m_request(std::move(request))
{
    for (Worker* worker : workers) {
        m_threads.emplace_back([this, worker, warmUp](const std::stop_token& stop) { work(*worker, warmUp, stop); });
    }
}

Builders::~Builders()
{
    // All at once: a process takes a while to give its CUDA context back.
    std::ranges::for_each(m_threads, &std::jthread::request_stop);
}

void Builders::keepIn(const GraphCache& cache)
{
    const std::scoped_lock lock(m_mutex);
    m_cache = &cache;
}

void Builders::add(const std::vector<Config>& configs, bool urgent)
{
    const std::scoped_lock lock(m_mutex);
    const auto place = urgent ? std::ranges::find(m_waiting, Proposer::Search, &Config::proposer) : m_waiting.end();
    m_waiting.insert(place, configs.begin(), configs.end());
    m_wake.notify_all();
}

void Builders::windDown()
{
    const std::scoped_lock lock(m_mutex);
    m_windingDown = true;
}

std::vector<Entry> Builders::collect(Seconds wait)
{
    std::unique_lock lock(m_mutex);
    m_wake.wait_for(lock, wait, [&] { return !m_done.empty() || m_error; });
    if (m_error) {
        throw Failure(*m_error);
    }
    return std::exchange(m_done, {});
}

std::size_t Builders::pending() const
{
    const std::scoped_lock lock(m_mutex);
    return m_waiting.size() + m_busy + m_done.size();
}

void Builders::work(Worker& worker, bool warmUp, const std::stop_token& stop)
{
    protocol::Request request = m_request;
    request.onlyCompiles = true;
    if (warmUp) {
        request.action = protocol::Action::Sift;
        std::ignore = worker.ask(request, stop);
    }
    request.action = protocol::Action::Build;
    request.wantPlan = true;
    std::unique_lock lock(m_mutex);
    while (m_wake.wait(lock, stop, [&] { return !m_waiting.empty(); }) && !stop.stop_requested()) {
        Entry entry{std::move(m_waiting.front())};
        m_waiting.pop_front();
        ++m_busy;
        const GraphCache* cache = m_cache;
        lock.unlock();
        request.config = entry.config.key;
        auto answer = worker.ask(request, stop);
        const auto noted = noteAnswer(entry.config, answer);
        entry.plan = answer ? std::move(answer->plan) : "";
        if (cache) {
            cache->keepPlan(entry.config.key, entry.plan);
        }
        lock.lock();
        --m_busy;
        if (noted) {
            m_done.push_back(std::move(entry));
        } else {
            m_error = noted.error();
        }
        m_wake.notify_all();
        if (m_windingDown && m_waiting.empty()) {
            lock.unlock();
            worker.restart();
            lock.lock();
        }
    }
}

} // namespace opscope
