/* A solver for the system tests, on the pipe protocol: solver A B STEPS PAUSE_MS. Its field is A + B * step + i. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIZE = 3 };

int main(int count, char **words) {
  if (count != 5) return 2;
  for (int32_t step = 0; step < atoi(words[3]); step++) {
    float values[SIZE];
    for (int i = 0; i < SIZE; i++) values[i] = atof(words[1]) + atof(words[2]) * step + i;
    int32_t head[] = {4 * 4 + 1 + sizeof values, step, 1, 1}, size = SIZE;
    fwrite("LKS1", 1, 4, stdout);
    fwrite(head, sizeof head, 1, stdout);
    fwrite("u", 1, 1, stdout);
    fwrite(&size, sizeof size, 1, stdout);
    fwrite(values, sizeof values, 1, stdout);
    fflush(stdout);
    usleep(1000 * atoi(words[4]));
  }
  return 0;
}
