delete state.draft;
return "tidied";