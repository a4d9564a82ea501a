#include "export/wrap.h"

#include "base/text.h"

size_t wrap_write(const char *text, struct margins margins, FILE *out)
{
	autofree char *copy = xstrdup(text);
	size_t at = margins.first, lines = 1, owed = 0; /* spaces that a break would drop */

	for (char *rest = copy, *word; (word = strsep(&rest, BREAK));) {
		size_t length = strlen(word), gap = owed + (word != copy), columns;
		bool breaks;

		for (owed = 0; rest && length && word[length - 1] == ' '; owed++)
			word[--length] = '\0';
		columns = text_columns(word);
		breaks = margins.width && at + gap + columns > margins.width;
		if (breaks) {
			word += strspn(word, " ");
			columns = text_columns(word);
			gap = MIN(margins.others, margins.width - MIN(margins.width, columns));
			at = 0;
			lines++;
		}
		if (out)
			fprintf(out, "%s%*s%s", breaks ? "\n" : "", (int)gap, "", word);
		at += gap + columns;
	}
	return lines;
}
