// Queue::advance is now inlined, under a wrapper that always was. Its body stays, since its address is taken.
#include "planted.h"
#ifdef NEW
#define HOW __attribute__((always_inline))
#else
#define HOW KEEP
#endif
struct Queue {
  int head;
  HOW void advance(int v) { X8(STIR, 2) head += v; }
  __attribute__((always_inline)) void push(int v) { reg[1] = v; advance(v); reg[2] = head; }
};
void (Queue::*volatile hook)(int) = &Queue::advance;
#define ONE(n) KEEP void post##n(Queue &queue) { queue.push(reg[0] + n); }
#define CALL(n) post##n(queue);
X24(ONE)
extern "C" int main() { Queue queue{reg[0]}; X24(CALL) (queue.*hook)(1); return queue.head; }
