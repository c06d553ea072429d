package state

// A Link is the place of an item in a [List]. It is a field of the item, so that listing it allocates nothing.
type Link[T any] struct {
	Item T

	id         uint64
	prev, next *Link[T]
	list       *List[T]
}

// Next returns the link after l, or nil.
func (l *Link[T]) Next() *Link[T] { return l.next }

// A List holds items in the order of their IDs. The zero List is empty.
type List[T any] struct {
	first, last *Link[T]
	index       *Index[T] // the index that has the list, if any
	key         string
}

// First returns the oldest link, or nil. The list may be nil.
func (list *List[T]) First() *Link[T] {
	if list == nil {
		return nil
	}
	return list.first
}

// Add puts an item in the list by a link that is in none. That is quickest for the newest item.
func (list *List[T]) Add(l *Link[T], item T, id uint64) {
	*l = Link[T]{Item: item, id: id, prev: list.last, list: list}
	for l.prev != nil && l.prev.id > id {
		l.prev, l.next = l.prev.prev, l.prev
	}
	*list.before(l), *list.after(l) = l, l
}

// before returns the pointer that leads forward to l, and after the one that leads back to it.
func (list *List[T]) before(l *Link[T]) **Link[T] {
	if l.prev == nil {
		return &list.first
	}
	return &l.prev.next
}

func (list *List[T]) after(l *Link[T]) **Link[T] {
	if l.next == nil {
		return &list.last
	}
	return &l.next.prev
}

// Remove takes the link out of its list, if it is in one.
func (l *Link[T]) Remove() {
	list := l.list
	if list == nil {
		return
	}
	*list.before(l), *list.after(l) = l.next, l.prev
	*l = Link[T]{}
	if list.first == nil && list.index != nil {
		delete(list.index.lists, list.key)
	}
}

// IndexSize is about what it costs to have an item in an [Index], besides the key.
const IndexSize = 136

// An Index has a list for each key that is in use, the empty one included. The zero Index is empty.
type Index[T any] struct {
	lists map[string]*List[T]
	plain List[T] // for the empty key, which needs no hashing
}

// Get returns the list of a key, which may be nil.
func (x *Index[T]) Get(key []byte) *List[T] {
	if len(key) == 0 {
		return &x.plain
	}
	return x.lists[string(key)]
}

// Add is [List.Add] on the list of a key.
func (x *Index[T]) Add(key []byte, l *Link[T], item T, id uint64) {
	list := x.Get(key)
	if list == nil {
		if x.lists == nil {
			x.lists = map[string]*List[T]{}
		}
		list = &List[T]{index: x, key: string(key)}
		x.lists[list.key] = list
	}
	list.Add(l, item, id)
}
