// A few lines that keep a C++ compiler busy for seconds.
#include <map>
#include <regex>

int main(int, char **argv)
{
	std::map<std::string, std::regex> patterns{ { "name", std::regex("a+b") } };

	return std::regex_match(argv[0], patterns["name"]);
}
