#include "tree.hpp"

#include <algorithm>

#include "batch.hpp"
#include "spout_task.hpp"

namespace fulgur::detail {
namespace {

/// Installs `fresh` unless another task was first, and returns what the slot then holds.
template <class T, class Owner>
T* install(std::atomic<T*>& slot, Owner fresh) {
  T* present = nullptr;
  return slot.compare_exchange_strong(present, fresh.get(), std::memory_order_acq_rel) ? fresh.release()
                                                                                       : present;
}

Root& root_in(Cohort& cohort, std::uint32_t row) {
  std::atomic<Root*>* roots = cohort.roots.load(std::memory_order_acquire);
  if (!roots) roots = install(cohort.roots, std::make_unique<std::atomic<Root*>[]>(cohort.batch.size()));
  if (Root* root = roots[row].load(std::memory_order_acquire)) return *root;
  auto root = std::make_unique<Root>(cohort.batch.rows().tuple(row), cohort.batch.ids()[row]);
  root->spout = cohort.spout;
  root->emitted_at = cohort.emitted_at;
  return *install(roots[row], std::move(root));
}

void collect_roots(RowHead tuple, std::vector<Root*>& roots) {
  if (tuple.tree->type != Tree::Type::join) return roots.push_back(&first_root(tuple));
  for (const RowHead parent : static_cast<Join*>(tuple.tree)->parents) collect_roots(parent, roots);
}

bool is_final(const Verdict& verdict) {
  return verdict.failure.cause == Failure::Cause::rejected && !verdict.shared;
}

void mark(Root& root, Verdict&& verdict) {
  const std::scoped_lock lock(root.mutex);
  if (!root.verdict || (is_final(verdict) && !is_final(*root.verdict))) root.verdict = std::move(verdict);
}

}  // namespace

Join::Join(std::vector<RowHead> anchors) : Tree(Type::join), parents(std::move(anchors)) {
  for (const RowHead parent : parents) {
    parent.tree->count(1);
    alone = alone || parent.tree->alone;
  }
}

void release(Tree& tree, std::int64_t tuples, Task* by) {
  if (tree.open.fetch_sub(tuples, std::memory_order_acq_rel) != tuples) return;
  if (tree.type != Tree::Type::join) return tree.spout->attempt_ended(tree, by);
  const std::unique_ptr<Join> join(static_cast<Join*>(&tree));
  for (const RowHead parent : join->parents) release(*parent.tree, 1, by);
}

Tree& detach(RowHead tuple) {
  Tree& tree = tuple.tree->type == Tree::Type::cohort ? first_root(tuple) : *tuple.tree;
  tree.count(1);
  return tree;
}

Root& first_root(RowHead tuple) {
  while (tuple.tree->type == Tree::Type::join) tuple = static_cast<Join*>(tuple.tree)->parents.front();
  if (tuple.tree->type == Tree::Type::root) return *static_cast<Root*>(tuple.tree);
  return root_in(*static_cast<Cohort*>(tuple.tree), tuple.root);
}

void mark_failed(RowHead tuple, Verdict&& verdict) {
  if (tuple.tree->type != Tree::Type::join) return mark(first_root(tuple), std::move(verdict));
  std::vector<Root*> roots;
  collect_roots(tuple, roots);
  verdict.shared =
      verdict.shared || std::ranges::any_of(roots, [&](Root* root) { return root != roots.front(); });
  for (Root* root : roots) mark(*root, Verdict(verdict));
}

}  // namespace fulgur::detail
