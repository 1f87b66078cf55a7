#include <cstdint>
#include <iostream>
#include <vector>

int64_t left_user(const std::vector<double> &x);
int64_t right_user(const std::vector<double> &x);

int main() {
    const std::vector<double> x = {2, 7, 1, 8, 2};
    std::cout << left_user(x) << ' ' << right_user(x) << '\n';
}
