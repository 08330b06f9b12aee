const testFile =
  /(^|\/)([Tt]ests?|__tests__|__snapshots__|specs?|e2e|testdata)\/|(^|\/)(tests?([_.-][^/]*)?|conftest)\.\w+$|[._-](test|spec)s?\.\w+(\.snap)?$|[a-z0-9](Tests?|Spec|IT)\.(java|kt|scala|cs|php|swift)$/;

/** Whether a path holds tests or their data, by the conventions of its name. */
export const isTestFile = (path: string): boolean => testFile.test(path);
