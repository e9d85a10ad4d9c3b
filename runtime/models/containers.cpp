// The links of libstdc++'s lists and red-black trees. A container may outlive the derivative, so
// these keep the library's invariants: a tree's header is red, its parent is the root, and its
// children are the least and the greatest node.
#include <list>
#include <map>

using Node = std::_Rb_tree_node_base;

namespace {
Node *&child(Node *node, bool right) { return right ? node->_M_right : node->_M_left; }
bool is_red(const Node *node) { return node && node->_M_color == std::_S_red; }
bool is_right_child(const Node *node) { return node == node->_M_parent->_M_right; }

Node *outermost(Node *node, bool right) {
  while (child(node, right)) node = child(node, right);
  return node;
}

// Puts `fresh` where the parent of `old` holds that.
void transplant(Node *old, Node *fresh, Node &header) {
  (old == header._M_parent ? header._M_parent : child(old->_M_parent, is_right_child(old))) = fresh;
  if (fresh) fresh->_M_parent = old->_M_parent;
}

void adopt(Node *parent, bool right, Node *node) {
  child(parent, right) = node;
  if (node) node->_M_parent = parent;
}

// Moves a node down to one side, below its child of the other.
void rotate(Node *node, bool right, Node &header) {
  Node *rising = child(node, !right);
  transplant(node, rising, header);
  adopt(node, !right, child(rising, right));
  adopt(rising, right, node);
}

Node *neighbour(Node *node, bool right) {
  if (!right && is_red(node) && node->_M_parent->_M_parent == node) return node->_M_right;
  if (child(node, right)) return outermost(child(node, right), !right);
  Node *parent = node->_M_parent;
  for (; node == child(parent, right); parent = parent->_M_parent) node = parent;
  // Past a root that is the greatest node, the walk has overshot the header.
  return right && node->_M_right == parent ? node : parent;
}

// Restores the count of black nodes on the paths through one side of `parent`.
void add_black(Node *node, Node *parent, Node &header) {
  for (; node != header._M_parent && !is_red(node); node = parent, parent = parent->_M_parent) {
    bool right = node != parent->_M_left;
    if (is_red(child(parent, !right))) {
      child(parent, !right)->_M_color = std::_S_black;
      parent->_M_color = std::_S_red;
      rotate(parent, right, header);
    }
    Node *sibling = child(parent, !right);
    sibling->_M_color = std::_S_red;
    if (!is_red(sibling->_M_left) && !is_red(sibling->_M_right)) continue;
    if (!is_red(child(sibling, !right))) rotate(sibling, !right, header);
    sibling = child(parent, !right);
    sibling->_M_color = parent->_M_color;
    parent->_M_color = child(sibling, !right)->_M_color = std::_S_black;
    return rotate(parent, right, header);
  }
  if (node) node->_M_color = std::_S_black;
}
} // namespace

namespace std {
Node *_Rb_tree_increment(Node *node) noexcept { return neighbour(node, true); }
Node *_Rb_tree_decrement(Node *node) noexcept { return neighbour(node, false); }
const Node *_Rb_tree_increment(const Node *node) noexcept { return neighbour(const_cast<Node *>(node), true); }
const Node *_Rb_tree_decrement(const Node *node) noexcept { return neighbour(const_cast<Node *>(node), false); }

void _Rb_tree_insert_and_rebalance(bool left, Node *node, Node *parent, Node &header) noexcept {
  // Field by field, since in a node that the caller keeps, untyped bytes may as well be floats.
  node->_M_color = _S_red, node->_M_parent = parent, node->_M_left = node->_M_right = nullptr;
  if (parent == &header) header._M_parent = header._M_right = node;
  else if (parent == child(&header, !left)) child(&header, !left) = node;
  child(parent, !left) = node;
  while (node != header._M_parent && is_red(node->_M_parent)) {
    parent = node->_M_parent;
    Node *grandparent = parent->_M_parent;
    bool right = is_right_child(parent);
    grandparent->_M_color = _S_red;
    if (Node *uncle = child(grandparent, !right); is_red(uncle)) {
      parent->_M_color = uncle->_M_color = _S_black;
      node = grandparent;
      continue;
    }
    if (is_right_child(node) != right) rotate(parent, right, header);
    child(grandparent, right)->_M_color = _S_black;
    rotate(grandparent, !right, header);
    break;
  }
  header._M_parent->_M_color = _S_black;
}

Node *_Rb_tree_rebalance_for_erase(Node *node, Node &header) noexcept {
  Node *unlinked = node->_M_left && node->_M_right ? outermost(node->_M_right, false) : node;
  Node *heir = unlinked->_M_left ? unlinked->_M_left : unlinked->_M_right, *parent = unlinked->_M_parent;
  bool was_red = is_red(unlinked);
  transplant(unlinked, heir, header);
  if (unlinked != node) {
    transplant(node, unlinked, header);
    adopt(unlinked, false, node->_M_left);
    adopt(unlinked, true, node->_M_right);
    unlinked->_M_color = node->_M_color;
    if (parent == node) parent = unlinked;
  }
  if (header._M_left == node) header._M_left = heir ? outermost(heir, false) : parent;
  if (header._M_right == node) header._M_right = heir ? outermost(heir, true) : parent;
  if (!was_red) add_black(heir, parent, header);
  return node;
}

namespace __detail {
static void join(_List_node_base *first, _List_node_base *second) {
  first->_M_next = second;
  second->_M_prev = first;
}

void _List_node_base::_M_hook(_List_node_base *position) noexcept {
  join(position->_M_prev, this);
  join(this, position);
}

void _List_node_base::_M_unhook() noexcept { join(_M_prev, _M_next); }

void _List_node_base::_M_transfer(_List_node_base *first, _List_node_base *end) noexcept {
  if (this == end) return;
  _List_node_base *last = end->_M_prev;
  join(first->_M_prev, end);
  join(_M_prev, first);
  join(last, this);
}

void _List_node_base::_M_reverse() noexcept {
  _List_node_base *node = this;
  do {
    std::swap(node->_M_next, node->_M_prev);
    node = node->_M_prev;
  } while (node != this);
}

void _List_node_base::swap(_List_node_base &a, _List_node_base &b) noexcept {
  _List_node_base spare{&spare, &spare};
  auto move = [](_List_node_base &from, _List_node_base &to) {
    if (from._M_next != &from) to._M_transfer(from._M_next, &from);
  };
  move(a, spare);
  move(b, a);
  move(spare, b);
}
} // namespace __detail
} // namespace std
